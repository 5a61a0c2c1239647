"""Debian's and Ubuntu's packages."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

from ..machine import CommandOutput, HostError
from .manager import PackageManager, Versions

_APT_GET = (
    *("apt-get", "--yes", "--quiet", "--no-install-recommends", "--allow-downgrades"),
    *("--option=DPkg::Lock::Timeout=600", "--option=DPkg::Options::=--force-confold"),
    "--option=APT::Get::AutomaticRemove=false",
)


class Apt(PackageManager):
    source_folder = "/etc/apt"
    repository_paths: ClassVar[dict[str, str]] = {
        "key": "/etc/apt/keyrings/{}.asc",
        "source": "/etc/apt/sources.list.d/{}.list",
        "limit": "/etc/apt/preferences.d/{}.pref",
    }

    def repository_files(self, name: str, repository: Mapping[str, Any]) -> dict[str, str]:
        key = self.repository_paths["key"].format(name)
        files = {"source": f"deb [signed-by={key}] {repository['url']} /\n"}
        if repository["only"]:
            # Below 100, a version never replaces one that is installed.
            pin = f"Pin: release l={repository['label']}\nPin-Priority:"
            files["limit"] = f"Package: {' '.join(repository['only'])}\n{pin} 500\n\nPackage: *\n{pin} 50\n"
        return files

    def installed(self) -> Versions:
        listing = self.call("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Version}\n")
        rows = (line.split() for line in listing.splitlines())
        return {
            name: version if status == "installed" else []
            for status, name, *version in rows
            if status not in ("not-installed", "config-files")
        }

    def refresh(self) -> CommandOutput:
        return self.attempt(*_APT_GET, "--quiet", "update", "--error-on=any")

    def offered(self, names: Collection[str]) -> Versions:
        versions: Versions = {}
        for line in self.attempt("apt-cache", "madison", *names).stdout.splitlines():
            name, version, origin = (part.strip() for part in line.split("|", 2))
            if name in names and origin.endswith("Packages"):
                versions.setdefault(name, []).append(version)
        return versions

    def install(self, packages: Mapping[str, str | None], replaceable: Collection[str]) -> None:
        wanted = [f"{name}={version}" if version else name for name, version in packages.items()]
        with self._preferring(filter(None, packages.values())) as option:
            if lost := self._would_remove(option, "install", *wanted).difference(replaceable):
                raise HostError(
                    f"Installing {', '.join(packages)} would remove {', '.join(sorted(lost))}, which someone else "
                    "installed. Remove that first, or keep using it."
                )
            self.call(*_APT_GET, option, "--purge", "install", *wanted)

    @contextmanager
    def _preferring(self, versions: Iterable[str]) -> Iterator[str]:
        """An option under which dependencies come at these versions. apt would take their newest, and then fail."""
        pins = [f"Package: /./\nPin: version {version}\nPin-Priority: 1001" for version in sorted(set(versions))]
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            file.write("\n\n".join([self.machine.read("/etc/apt/preferences") or "", *pins, ""]))
            file.flush()
            yield f"--option=Dir::Etc::Preferences={file.name}"

    def removable(self, names: set[str]) -> set[str]:
        if not self._would_remove("purge", *names) - names:
            return names
        harmless = {name for name in names if not self._would_remove("purge", name) - names}
        return set() if self._would_remove("purge", *harmless) - harmless else harmless

    def remove(self, names: Collection[str]) -> None:
        self.call(*_APT_GET, "purge", *names)

    def held(self) -> set[str]:
        return set(self.call("apt-mark", "showhold").split())

    def hold(self, names: Collection[str], held: bool) -> None:
        self.call("apt-mark", "hold" if held else "unhold", *names)

    def _would_remove(self, *arguments: str) -> set[str]:
        simulation = self.call(*_APT_GET, "--simulate", "--allow-change-held-packages", *arguments)
        return set(re.findall(r"^(?:Remv|Purg) ([^\s:]+)", simulation, re.MULTILINE))
