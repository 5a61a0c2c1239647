"""Installs named sets of packages, and records what each added and held so that exactly that can be undone."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..machine import HostError, Machine
from ..records import UndoRecord
from ..releases.download import Opener
from .apt import Apt
from .choice import choose, not_offered, upstream
from .dnf import Dnf
from .manager import PackageManager, Versions, output_tail
from .repositories import Repositories

PackageSet = Mapping[str, Any]

_NAME = re.compile(r"[A-Za-z0-9][\w.+-]*")
# Headers can pull in a newer kernel, which the host may be running by the time they go.
_KERNEL = re.compile(r"linux-(image|modules|base|binary)(-.*)?|kernel(-64k)?(-core|-modules.*)?")


def converge(options: Mapping[str, Any], machine: Machine, opener: Opener, *, check_mode: bool) -> dict[str, Any]:
    """The work and the result of host_packages."""
    manager = {"apt": Apt, "dnf": Dnf}[options["manager"]](machine)
    record = UndoRecord(machine, options["owner"])
    work = _SetInstaller(manager, Repositories(manager, options["owner"], opener, check_mode), record, check_mode)
    if options["state"] == "absent":
        work.drop(list(work.entries))
    else:
        _check(options["sets"])
        work.ensure(options["sets"])
    work.repositories.keep_only([entry["repository"] for entry in work.entries.values() if entry["named"]])

    actions = [f"repository file {path}" for path in sorted(work.repositories.originals)] + work.actions
    return {
        "changed": bool(actions),
        "actions": actions,
        "sets": {name: entry["named"] for name, entry in work.entries.items() if entry["named"]},
        "warnings": work.warnings,
        "diff": {"prepared": "\n".join(actions)} if actions else None,
    }


def _check(sets: list[PackageSet]) -> None:
    repositories = [package_set["repository"] for package_set in sets if package_set["repository"]]
    names = [name for package_set in sets for spec in package_set["packages"] for name in spec["names"]]
    names += [repository["name"] for repository in repositories]
    names += [part for package_set in sets if package_set["stream"] for part in package_set["stream"].split(":", 1)]
    problems = [f"{name!r} is no name of a package or a repository." for name in names if not _NAME.fullmatch(name)]
    problems += [
        f"The address of the repository {repository['name']} must be one URL, with no spaces."
        for repository in repositories
        if not re.fullmatch(r"(https?|file):/\S+", repository["url"])
    ]
    if problems:
        raise HostError(" ".join(dict.fromkeys(problems)))


@dataclass
class _SetInstaller:
    manager: PackageManager
    repositories: Repositories
    record: UndoRecord
    check_mode: bool
    actions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def entries(self) -> dict[str, Any]:
        """Each set's entry. Change one only with `_update`: UndoRecord does not see changes made in place."""
        return self.record.section("packages")

    def ensure(self, sets: list[PackageSet]) -> None:
        installed = self.manager.installed() if sets else {}
        unwanted = [each["name"] for each in sets if not each["packages"]]
        sets = [each for each in sets if each["packages"] and not self._adopted(each, installed)]
        incomplete = self._incomplete(sets, installed)
        try:
            for package_set in sets:
                repository = package_set["repository"]
                if repository and (package_set in incomplete or self.repositories.has(repository["name"])):
                    self.repositories.ensure(repository)
            offered = self._offers(incomplete, installed)
        except HostError as error:
            self.repositories.undo()
            raise HostError(f"{error} No package was changed.") from None
        self.drop(unwanted)
        for package_set in sets:
            installed = self.manager.installed() if self.actions else installed
            missing = self._missing(package_set, installed, offered) if package_set in incomplete else {}
            self._apply(package_set, missing, installed)

    def drop(self, names: list[str]) -> None:
        names = [name for name in names if name in self.entries]
        if not names:
            return
        for name in names:
            self._hold(name, set())
        # One transaction, as one set may need what another brought.
        left = self._remove({package for name in names for package in self.entries[name]["added"]})
        others_remain = any(entry["named"] for name, entry in self.entries.items() if name not in names)
        for name in names:
            if stream := self.entries[name]["stream"]:
                self._set_stream(stream["module"], stream["was"])
            entry = self.entries.pop(name)
            if others_remain and (kept := sorted(left.intersection(entry["added"]))):
                self._update(name, added=kept)
        self._save()
        if left and not others_remain:
            self.warnings.append(f"These packages stay, as the host has come to need them: {', '.join(sorted(left))}.")

    def _adopted(self, package_set: PackageSet, installed: Versions) -> bool:
        present = any(installed.get(name) for name in package_set["packages"][0]["names"])
        return bool(package_set["adopt"]) and present and package_set["name"] not in self.entries

    def _incomplete(self, sets: list[PackageSet], installed: Versions) -> list[PackageSet]:
        """The sets with a package to look for.

        An optional one is looked for only with a required one, or when it replaces another. Else every run would
        fetch the lists.
        """
        absent = [(each, spec) for each in sets for spec in each["packages"] if not choose(spec, installed)]
        if any(not spec["optional"] or self._drops_a_name(each) for each, spec in absent):
            return [each for each in sets if any(each is holder for holder, _ in absent)]
        return []

    def _drops_a_name(self, package_set: PackageSet) -> bool:
        listed = {name for spec in package_set["packages"] for name in spec["names"]}
        return not listed.issuperset(self.entries.get(package_set["name"], {}).get("named", ()))

    def _offers(self, incomplete: list[PackageSet], installed: Versions) -> Versions | None:
        """What the repositories have. None in check mode, which may not fetch their lists."""
        if self.check_mode or not incomplete:
            return None
        refresh = self.manager.refresh()
        specs = [spec for package_set in incomplete for spec in package_set["packages"] if not choose(spec, installed)]
        offered = self.manager.offered({name for spec in specs for name in spec["names"]})
        problems = [not_offered(spec, offered) for spec in specs if not (spec["optional"] or choose(spec, offered))]
        trouble = f"The package lists could not all be fetched: {output_tail(refresh)}" if refresh.status != 0 else ""
        if problems:
            raise HostError(f"{trouble} {problems[0]}" if trouble else " ".join(problems))
        self.warnings += [trouble] if trouble else []
        return offered

    def _missing(self, package_set: PackageSet, installed: Versions, offered: Versions | None) -> dict[str, str | None]:
        missing = {}
        for spec in (spec for spec in package_set["packages"] if not choose(spec, installed)):
            if offered is None:
                missing[spec["names"][0]] = spec["version"]
            elif found := choose(spec, offered):
                missing[found[0]] = found[1] if spec["version"] else None
        return missing

    def _apply(self, package_set: PackageSet, missing: dict[str, str | None], installed: Versions) -> None:
        name = package_set["name"]
        earlier = set(self.entries.get(name, {}).get("named", ()))
        kept = {found[0]: found[1] for spec in package_set["packages"] if (found := choose(spec, installed))}
        named = {*kept, *missing}
        if not named and name not in self.entries:
            return
        self._update(
            name, named=sorted(named), repository=package_set["repository"] and package_set["repository"]["name"]
        )
        if missing:
            self._install(package_set, missing)
            installed = self.manager.installed()
        if superseded := (earlier - named).intersection(self.entries[name]["added"]):
            self._hold(name, set(self.entries[name]["held"]) - superseded)
            gone = superseded - self._remove(superseded)
            self._update(name, added=sorted(set(self.entries[name]["added"]) - gone))
            installed = self.manager.installed()

        # What came along at the same version, as a driver's libraries do, is held too.
        releases = {upstream(version) for package in named for version in installed.get(package, ())}
        added = self.entries[name]["added"]
        alike = {package for package in added if releases.intersection(map(upstream, installed.get(package, ())))}
        self._hold(name, named | alike if package_set["hold"] else set())

    def _install(self, package_set: PackageSet, missing: dict[str, str | None]) -> None:
        name = package_set["name"]
        self.actions += [f"install {package} {version or ''}".strip() for package, version in missing.items()]
        if self.check_mode:
            return
        before, held_before = self.manager.installed(), self.manager.held()
        # A hold on a package that was asked for by name gives way, whoever set it, and is then set again.
        lifted = held_before & {*self.entries[name]["held"], *missing}
        try:
            if lifted:
                self.manager.hold(sorted(lifted), held=False)
            if package_set["stream"]:
                module, _, stream = package_set["stream"].partition(":")
                self._update(
                    name, stream=self.entries[name]["stream"] or {"module": module, "was": self.manager.stream(module)}
                )
                self._set_stream(module, stream)
            self.manager.install(missing, replaceable=self.entries[name]["added"])
        finally:
            after = self.manager.installed()
            added = {*self.entries[name]["added"], *(after.keys() - before.keys())}
            self._update(
                name, added=sorted(package for package in added & after.keys() if not _KERNEL.fullmatch(package))
            )
            if lifted & after.keys():
                self.manager.hold(sorted(lifted & after.keys()), held=True)

    def _remove(self, packages: set[str]) -> set[str]:
        """Returns those that must stay."""
        packages = packages & self.manager.installed().keys()
        going = self.manager.removable(packages - self.manager.held() if not self.check_mode else packages)
        self.actions += [f"remove {package}" for package in sorted(going)]
        if going and not self.check_mode:
            self.manager.remove(sorted(going))
        return packages - going

    def _hold(self, name: str, wanted: set[str]) -> None:
        """Holds that someone else set are neither taken over nor lifted."""
        ours = set(self.entries[name]["held"])
        held = self.manager.held() if ours or wanted else set()
        self._update(name, held=sorted(ours | (wanted - held)))
        for packages, state in ((wanted - held, True), ((ours & held) - wanted, False)):
            self.actions += [f"{'hold' if state else 'release'} {package}" for package in sorted(packages)]
            if packages and not self.check_mode:
                self.manager.hold(sorted(packages), held=state)
        self._update(name, held=sorted(wanted.intersection(self.entries[name]["held"])))

    def _set_stream(self, module: str, stream: str | None) -> None:
        if self.manager.stream(module) != stream:
            self.actions.append(f"set the stream of {module} to {stream or 'none'}")
            if not self.check_mode:
                self.manager.set_stream(module, stream)

    def _update(self, name: str, **fields: Any) -> None:
        blank: dict[str, Any] = {"named": [], "added": [], "held": [], "repository": None, "stream": None}
        self.entries[name] = {**blank, **self.entries.get(name, {}), **fields}
        self._save()

    def _save(self) -> None:
        if not self.check_mode:
            self.record.save()
