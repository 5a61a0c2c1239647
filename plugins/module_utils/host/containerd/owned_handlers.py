"""Make one owner's containerd handlers exactly a list, restart once, and undo the edits if that goes wrong."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..machine import HostError, Machine
from .facts import describe_containerd
from .files import RUNTIMES, ConfigFile, read_text
from .handler import HandlerRequest
from .installation import ContainerdInstallation, find_installation
from .notes import adjusters, owners
from .plan import PlannedEdit, plan_edit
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
        names = {request.name for request in wanted}
        removed = sorted(ours - names)
        running, owed_before = service.running(), service.restart_owed()
        try:
            for name in removed:
                edits.remove(HandlerRequest(name, "absent", owner=owner))
            for request in wanted:
                edits.add(request)
        except HostError:
            edits.undo()
            raise
        unloaded = facts["loaded_handlers"] is not None and facts["running"] and names - {*facts["loaded_handlers"]}
        needed = (running or facts["running"]) and bool(edits.diff or owed_before or unloaded)
        restarted = needed and running and options["restart"]
        if needed and running and not module.check_mode:
            service.owe_restart()  # Outlasts this task, should it be cut off or not be allowed to restart.
            if restarted:
                _restart(service, edits, names)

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

    def add(self, request: HandlerRequest) -> None:
        """Edit the first file in which the edit takes effect.

        An import can override the main file, as the one that `nvidia-ctk runtime configure` writes does.
        """
        files = self._files()
        marked = [file.path for file in reversed(files) if _is_marked(file, request)]
        imports = [file.path for file in files[1:] if file.touches_cri]
        errors = {}
        for path in dict.fromkeys([*marked, self.installation.config, *reversed(imports)]):
            try:
                target = self._target(path)
                plan = plan_edit(target, request)
            except HostError as error:
                errors[path] = error
            else:
                return self._write(target, plan)
        raise errors[imports[-1] if imports else self.installation.config]

    def remove(self, request: HandlerRequest) -> None:
        files = self._files()
        marked = [file.path for file in files if _is_marked(file, request)]
        defining = [file.path for file in files if file.get((*file.cri, *RUNTIMES, request.name)) is not None]
        for path in marked or [self.installation.config]:
            target = self._target(path)
            self._write(target, plan_edit(target, request, may_remain=len(defining) > 1))
        if len(defining) > 1:
            copies = (path for path in defining if path not in marked)
            self.warnings += [f"Handler {request.name} stays in {path}, where someone else put it." for path in copies]

    def _files(self) -> list[ConfigFile]:
        """The main file and its imports. k3s and RKE2 have one place for our handlers, so there is no choice."""
        return find_target(self.installation).tree().files() if self.installation.layout == "containerd" else []

    def _target(self, path: Path) -> ContainerdTarget:
        return find_target(self.installation, None if path == self.installation.config else str(path))

    def _write(self, target: ContainerdTarget, plan: PlannedEdit) -> None:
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


def _is_marked(file: ConfigFile, request: HandlerRequest) -> bool:
    return request.owner in (owners(file).get(request.name), adjusters(file).get(request.name))


def _restart(service: ContainerdService, edits: _HandlerEdits, handlers: set[str]) -> None:
    name, plugins = service.installation.service, service.working_plugins()
    fault = service.restart(plugins, handlers)
    service.forget_restart()
    if fault is None:
        return
    outcome = "This task had edited nothing, so there is no file to put back."
    if edits.originals:
        edits.undo()
        still = service.restart(plugins, set())
        state = f"but even so {still}: THE NODE IS DOWN" if still else f"and {name} runs again"
        outcome = f"The old {', '.join(map(str, edits.originals))} is back, {state}."
    raise HostError(f"{name} was restarted for its new handlers, and {fault}. {outcome} See `journalctl -u {name}`.")
