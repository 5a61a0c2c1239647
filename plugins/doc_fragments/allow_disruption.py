# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  allow_disruption:
    description:
      - Whether a change may end running work or take something that is in use, such as a pool's running workers, a
        cache, or a Namespace's content. If V(true), the task warns of each. If V(false), it writes nothing and fails.
    type: bool
    default: true
"""
