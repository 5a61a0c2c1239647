# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  stored_objects_checked:
    description: Carries the outcome of a check from the controller to the module. A task's own value is ignored.
    type: bool
    default: false
"""
