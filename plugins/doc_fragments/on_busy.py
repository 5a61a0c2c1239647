# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  on_busy:
    description:
      - What happens to the actors on workers that are to go. An actor whose worker is deleted crashes.
      - Except with V(ignore), those workers are first closed to new actors, and nothing is written without
        Substrate's API (see O(substrate_api)). The task then waits until they are being removed.
      - O(wait_timeout) limits the wait for the actors, and again that for the removal.
    type: str
    choices:
      ignore: Remove the workers, whatever runs on them.
      fail: Remove only workers without an actor, or else fail.
      wait: Wait for the actors to leave.
      suspend: Suspend the actors. Their next request resumes them on another worker.
    default: ignore
    version_added: 0.2.0
  actor_template:
    description:
      - An ActorTemplate that can run on the pools, as V(namespace/name), or V(name) in each pool's own namespace.
      - O(on_busy) needs it where Substrate cannot drain a worker, as with C(ateomImage) pools. An actor of this
        template then occupies each worker that is to go.
    type: str
    version_added: 0.2.0
"""
