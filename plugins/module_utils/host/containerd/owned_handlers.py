"""Make one owner's containerd handlers exactly a list, restart once, and undo the edits if that goes wrong."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..machine import HostError, Machine
from .facts import describe_containerd
from .files import read_text
from .handler import HandlerRequest
from .installation import ContainerdInstallation, find_installation
from .plan import plan_edit
from .service import ContainerdService
from .store import one_at_a_time, store
from .targets import ContainerdTarget, find_target


def converge(module: AnsibleModule, machine: Machine) -> dict[str, Any]:
    """The work and the result of containerd_handlers."""
    options, owner = module.params, module.params["owner"]
    wanted = [HandlerRequest(**handler, owner=owner) for handler in options["handlers"]]
    for request in wanted:
        request.check()
    installation = find_installation(machine)
    service = ContainerdService(machine, installation, options["timeout"])
    edits = _HandlerEdits(module, installation)

    with one_at_a_time(installation.config):
        facts = describe_containerd(installation)
        if facts["cri_enabled"] is None:  # The files could not be read, so handlers of ours may be overlooked.
            edits.warnings += facts["problems"]
        ours = {name for kind in ("managed", "adjusted") for name, whose in facts[kind].items() if whose == owner}
        removed = sorted(ours - {request.name for request in wanted})
        requests = [*(HandlerRequest(name, "absent", owner=owner) for name in removed), *wanted]
        running, owed_before = service.running(), service.restart_owed()
        try:
            for request in requests:
                edits.apply(request)
        except HostError:
            edits.undo()
            raise
        needed = running and (bool(edits.diff) or owed_before)
        restarted = needed and options["restart"]
        if needed and not module.check_mode:
            service.owe_restart()  # Outlasts this task, should it be cut off or not be allowed to restart.
            if restarted:
                _restart(service, edits)

    if needed and not restarted:
        edits.warnings.append(f"{installation.service} has not read its new handlers. Restart it.")
    return {
        "changed": bool(edits.diff) or restarted,
        "removed": removed,
        "restarted": restarted,
        "restart_required": needed and not restarted,
        "diff": edits.diff,
        "warnings": edits.warnings,
    }


@dataclass
class _HandlerEdits:
    module: AnsibleModule
    installation: ContainerdInstallation
    originals: dict[Path, tuple[ContainerdTarget, str | None]] = field(default_factory=dict)
    diff: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def apply(self, request: HandlerRequest) -> None:
        target = find_target(self.installation)
        plan = plan_edit(target, request)
        self.warnings += plan.warnings
        if plan.content != target.stored:
            self.diff.append(plan.diff)
            if not self.module.check_mode:
                store(target, plan.content, self.module, backup=False)
                self.originals.setdefault(target.path, (target, target.stored))

    def undo(self) -> None:
        for target, original in self.originals.values():
            target.stored = read_text(target.path)
            if target.stored != original:
                store(target, original, self.module, backup=False)


def _restart(service: ContainerdService, edits: _HandlerEdits) -> None:
    name, plugins = service.installation.service, service.working_plugins()
    fault = service.restart(plugins)
    service.forget_restart()
    if fault is None:
        return
    outcome = "This task had edited nothing, so there is no file to put back."
    if edits.originals:
        edits.undo()
        still = service.restart(plugins)
        state = f"but even so {still}: THE NODE IS DOWN" if still else f"and {name} runs again"
        outcome = f"The old {', '.join(map(str, edits.originals))} is back, {state}."
    raise HostError(f"{name} was restarted for its new handlers, and {fault}. {outcome} See `journalctl -u {name}`.")
