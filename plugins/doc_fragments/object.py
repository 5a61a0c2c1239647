# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  name:
    description: The object's name.
    type: str
    required: true
  state:
    description: Whether the object should exist.
    type: str
    choices: [present, absent]
    default: present
  labels:
    description: Labels to add to the object's own. A null removes one.
    type: dict
  annotations:
    description: Annotations to add to the object's own. A null removes one.
    type: dict
  spec:
    description:
      - Fields of the spec by their names on the wire, for whatever has no option.
      - Mappings merge into the stored ones, and a null removes a field. A field that an option sets too is refused.
    type: dict
  allow_disruption:
    description:
      - Whether a change may end running work or take something that is in use, such as a pool's running workers, a
        cache, or a Namespace's content. If V(true), the task warns of each. If V(false), it writes nothing and fails.
    type: bool
    default: true
attributes:
  diff_mode:
    description: Shows the labels, annotations and spec before and after, with credentials masked.
    support: full
notes:
  - An option that is left out leaves its field alone. An option that is given makes the field exactly that.
"""
