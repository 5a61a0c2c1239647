# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  refuse_disruption_because:
    description: If set, every deletion and every disruption is refused with this text as the reason. The playbooks
      set it when one of their variables looks misspelt.
    type: str
    version_added: 0.2.0
"""
