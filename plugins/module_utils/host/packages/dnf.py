"""RHEL's packages. Holds are those of dnf's versionlock plugin."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from ..machine import CommandOutput
from .manager import PackageManager, Versions

_DNF = ("dnf", "--assumeyes", "--quiet", "--setopt=install_weak_deps=False")
_FORMAT = "%{name} %{version}-%{release}\n"


class Dnf(PackageManager):
    source_folder = "/etc/yum.repos.d"
    repository_paths: ClassVar[dict[str, str]] = {
        "key": "/etc/pki/rpm-gpg/{}.asc",
        "source": "/etc/yum.repos.d/{}.repo",
    }

    def repository_files(self, name: str, repository: Mapping[str, Any]) -> dict[str, str]:
        signed_index = repository["signs"] == "index"
        lines = [
            f"[{name}]",
            f"name={name}",
            "baseurl=" + re.sub("^file:/+", "file:///", repository["url"]),  # dnf finds a signature only so.
            f"gpgkey=file://{self.repository_paths['key'].format(name)}",
            f"gpgcheck={int(not signed_index)}",
            f"repo_gpgcheck={int(signed_index)}",
        ]
        if repository["only"]:
            lines += [f"includepkgs={','.join(repository['only'])}", "module_hotfixes=1"]
        return {"source": "\n".join([*lines, ""])}

    def installed(self) -> Versions:
        versions = _versions(self.call("rpm", "--query", "--all", f"--queryformat={_FORMAT}"))
        versions.pop("gpg-pubkey", None)
        return versions

    def refresh(self) -> CommandOutput:
        return self.attempt(*_DNF, "makecache", "--refresh")

    def offered(self, names: Collection[str]) -> Versions:
        everything = ("--disable-modular-filtering", "--disableplugin=versionlock")
        return _versions(self.attempt(*_DNF, "repoquery", *everything, f"--queryformat={_FORMAT}", *names).stdout)

    def install(self, packages: Mapping[str, str | None], replaceable: Collection[str]) -> None:
        wanted = [f"{name}-{version}" if version else name for name, version in packages.items()]
        protected = ",".join(sorted(self.installed().keys() - set(replaceable)))
        erasing = ("--allowerasing", f"--setopt=protected_packages={protected}") if replaceable else ()
        self.call(*_DNF, *erasing, "install", *wanted)

    def removable(self, names: set[str]) -> set[str]:
        while names:
            complaints = self.attempt("rpm", "--erase", "--test", "--allmatches", *names).stderr
            needed = re.findall(r"^\s+(\S+).* is needed by \(installed\)", complaints, re.MULTILINE)
            if not needed:
                break
            providers = self.attempt("rpm", "--query", "--queryformat=%{name}\n", "--whatprovides", *needed).stdout
            names = names.difference(providers.split()) if names.intersection(providers.split()) else set()
        return names

    def remove(self, names: Collection[str]) -> None:
        self.call(*_DNF, "remove", "--noautoremove", *names)

    def held(self) -> set[str]:
        locks = self.machine.read("/etc/dnf/plugins/versionlock.list") or ""
        return set(re.findall(r"^(\w\S*)-\d+:", locks, re.MULTILINE))

    def hold(self, names: Collection[str], held: bool) -> None:
        self.call(*_DNF, "versionlock", "add" if held else "delete", *names)

    def stream(self, module: str) -> str | None:
        state = self.machine.read(f"/etc/dnf/modules.d/{module}.module") or ""
        found = re.search(r"^stream=(\S+)", state, re.MULTILINE)
        return found[1] if found else None

    def set_stream(self, module: str, stream: str | None) -> None:
        self.call(*_DNF, "module", "reset", module)
        if stream:
            self.call(*_DNF, "module", "enable", f"{module}:{stream}")


def _versions(listing: str) -> Versions:
    versions: Versions = {}
    for name, version in re.findall(r"^(\S+) (\S+)$", listing, re.MULTILINE):
        versions.setdefault(name, []).append(version)
    return versions
