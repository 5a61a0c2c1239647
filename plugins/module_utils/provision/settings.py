"""Bring a host to an owner's wishes, and put back whatever the owner no longer wishes for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..host.machine import Machine
from .record import Record
from .subjects import Directories, Files, Groups, HugePages, ModuleOptions, Modules, Subject, Sysctls, must_run
from .wishes import Wishes, read_wishes


def converge(options: Mapping[str, Any], machine: Machine, *, check_mode: bool) -> dict[str, Any]:
    """The work and the result of host_settings."""
    record = Record(machine, options["owner"])
    present = options["state"] == "present"
    wishes = read_wishes(options, machine, record) if present else Wishes()
    work = _Work(record, wishes, check_mode)
    groups, files = Groups(machine), Files(machine)
    directories = Directories(machine, modes=wishes.directory_modes)
    kernel = [kind(machine) for kind in (Modules, ModuleOptions, Sysctls, HugePages) if options["live"]]

    subject: Subject
    for subject in (directories, files):
        for key in wishes.states.get(subject.section, {}):
            subject.read(key)  # Whatever is in the way shows before the first change.
    for subject in (groups, directories, files):
        work.claim(subject)
    work.release(files)
    for subject in kernel:
        work.claim(subject)
        work.release(subject)
    changed_paths = work.changes.get("files", [])
    if options["live"] and not check_mode:
        _reload(machine, changed_paths)
    work.release(directories)
    work.release(groups)

    notes = record.section("notes")
    earlier_notes = dict(notes)
    if not present or options["notes"] is not None:
        notes.clear()
        notes.update(options["notes"] if present else {})
    work.save()

    subjects = (groups, directories, files, *kernel)
    return {
        "changed": bool(work.changes) or notes != earlier_notes,
        "changes": work.changes,
        "changed_paths": changed_paths,
        "reboot_reasons": [reason for subject in subjects for reason in subject.reboot_reasons],
        "warnings": wishes.warnings + [warning for subject in subjects for warning in subject.warnings],
        "notes": earlier_notes,
        "diff": work.diff,
    }


@dataclass
class _Work:
    record: Record
    wishes: Wishes
    check_mode: bool
    changes: dict[str, list[str]] = field(default_factory=dict)
    diff: list[dict[str, str]] = field(default_factory=list)

    def claim(self, subject: Subject) -> None:
        wanted = self.wishes.states.get(subject.section, {})
        originals, shared = self.record.section(subject.section), self.record.of_others(subject.section)
        for key in wanted:
            # What another owner found is the original; what is there now is that owner's work.
            originals.setdefault(key, shared[key] if key in shared else subject.read(key))
        self.save()  # First, so that a run that is cut short can still be undone.
        for key in sorted(wanted):
            self._set(subject, key, wanted[key])

    def release(self, subject: Subject) -> None:
        originals, shared = self.record.section(subject.section), self.record.of_others(subject.section)
        for key in sorted(originals.keys() - self.wishes.states.get(subject.section, {}).keys(), reverse=True):
            if key not in shared:
                self._set(subject, key, originals[key])
            del originals[key]

    def save(self) -> None:
        if not self.check_mode:
            self.record.save()

    def _set(self, subject: Subject, key: str, state: Any) -> None:
        before = subject.read(key)
        if before == state or not subject.can_write(key, state):
            return
        if not self.check_mode:
            subject.write(key, state)
            state = subject.read(key)
        if state != before:
            self.changes.setdefault(subject.section, []).append(key)
            title = key if key.startswith("/") else f"{subject.section}: {key}"
            self.diff.append(
                {"before_header": title, "before": _shown(before), "after_header": title, "after": _shown(state)}
            )


def _shown(state: Any) -> str:
    if state is None or isinstance(state, bool):
        return "present\n" if state else ""
    if isinstance(state, dict):
        return f"link to {state['link']}\n" if "link" in state else f"(mode {state['mode']})\n{state['content']}"
    return f"{state}\n"


def _reload(machine: Machine, paths: list[str]) -> None:
    """Only on a change: reloading systemd can take GPUs from running containers."""
    if any(path.startswith("/etc/systemd/system/") for path in paths):
        must_run(machine, "systemctl", "daemon-reload")
    if any(path.startswith("/etc/udev/rules.d/") for path in paths) and machine.exists("/run/udev/control"):
        must_run(machine, "udevadm", "control", "--reload")
        # The distribution's rules, which must take over again after a removal, answer only to "add".
        must_run(machine, "udevadm", "trigger", "--settle", "--action=add", "--subsystem-match=misc")
