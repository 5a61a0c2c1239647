# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  on_failure:
    description:
      - V(rollback) waits for proof. If that fails, it puts back every pool that the task changed, proves the earlier
        state, and still fails. Deletions wait until all else is proven.
      - A field that someone has changed since is left alone, and so is a pool that the task created.
    type: str
    choices: [stop, rollback]
    default: stop
    version_added: 0.2.0
"""
