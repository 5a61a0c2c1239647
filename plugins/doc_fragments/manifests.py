# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  definitions:
    description: A manifest, a list of manifests, or YAML text.
    type: raw
    aliases: [definition]
  src:
    description:
      - A file or a folder on the controller, or a list of them. Relative paths are looked up as for C(copy).
      - YAML and JSON are read, also when encrypted with Ansible Vault. Their text is never templated.
    type: raw
"""
