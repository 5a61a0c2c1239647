# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  min_ready:
    description: How many up-to-date replicas must be ready, as a count or a percentage such as V(80%). By default all.
    type: raw
"""
