# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  name:
    description: Only the object of this name. If there is none, the result is empty.
    type: str
  namespace:
    description: The namespace to look in. By default the context's.
    type: str
  all_namespaces:
    description: Look in every namespace.
    type: bool
    default: false
  label_selector:
    description: Only objects that match this selector, such as V(team=search,tier!=test).
    type: str
"""
