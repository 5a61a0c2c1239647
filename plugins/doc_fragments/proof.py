# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  proof:
    description:
      - What makes a WorkerPool ready. With V(workers), the right pods are up on Ready nodes. If no actor can start all
        the same, the verdict says so.
      - With V(serving), nothing that can be read may stop an actor either. That is a SandboxConfig that is missing or
        ambiguous, an atelet that is installed and not ready on a worker's node, or a sandbox that atelet cannot fetch.
        What cannot be read or found stays a warning.
      - With V(serving) or O(settle), a task that does not wait looks once, and returns the verdict without failing.
    type: str
    choices: [workers, serving]
    default: workers
    version_added: 0.2.0
  settle:
    description:
      - Seconds for which a pool's worker that has no readiness probe must have been up. They count from its start, so
        a run that changes nothing does not wait.
      - By default V(0) with O(proof=workers), and V(5) with O(proof=serving).
    type: int
    version_added: 0.2.0
"""
