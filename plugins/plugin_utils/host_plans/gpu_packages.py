"""The names of NVIDIA's packages and repositories on each distribution, as sets for host_packages."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from .shared import Facts, Settings

PackageSet = dict[str, Any]

TOOLKIT = (
    "nvidia-container-toolkit",
    "nvidia-container-toolkit-base",
    "libnvidia-container-tools",
    "libnvidia-container1",
)
TOOLKIT_KEY = "C95B321B61E88C1809C4F759DDCAE044F796ECB0"
_APT_KEY_OF_2022 = ("3bf863cc.pub", "EB693B3035CD5710E231E123A4B469963BF863CC")
_RPM_KEY_OF_2022 = ("D42D0685.pub", "610C7B14E068A878070DA4E99CD0A493D42D0685")
# The key's file and fingerprint, by the repository's name for the distribution.
CUDA_KEYS = {
    "debian12": _APT_KEY_OF_2022,
    "debian13": ("8793F200.pub", "02182E60104FCDC26EAE1B8597A5D4CB8793F200"),
    "ubuntu2204": _APT_KEY_OF_2022,
    "ubuntu2404": _APT_KEY_OF_2022,
    "ubuntu2604": ("60DF8A40.pub", "14BAFBC7562AD710CA04E69905FBB6DA60DF8A40"),
    "rhel8": _RPM_KEY_OF_2022,
    "rhel9": _RPM_KEY_OF_2022,
    "rhel10": ("CDF6BA43.pub", ""),
}
FIRST_WITH_PIN = 580
_FABRIC_PACKAGES = ["nvidia-fabric*", "libnvidia-nscq*", "nvidia-imex*", "nvlsm"]


@dataclass(frozen=True)
class Catalogue:
    settings: Settings
    facts: Facts
    installs_driver: bool

    @property
    def is_rhel(self) -> bool:
        return bool(self.settings["os_family"] == "RedHat")

    @property
    def distribution(self) -> str:
        """As NVIDIA's repository spells it."""
        major, _, minor = str(self.settings["distribution_version"]).partition(".")
        if self.settings["distribution"] == "Ubuntu":
            return f"ubuntu{major}{minor}"
        return f"{'rhel' if self.is_rhel else self.settings['distribution'].lower()}{major}"

    @property
    def cuda_key(self) -> tuple[str, str]:
        file, fingerprint = CUDA_KEYS.get(self.distribution, ("", ""))
        key = self.settings["driver_key"] or (file and f"{self._cuda_url}/{file}")
        return key, self.settings["driver_key_fingerprint"] or fingerprint

    def prerequisites(self) -> list[PackageSet]:
        return [_set("versionlock", [_wish("python3-dnf-plugin-versionlock")])] if self.is_rhel else []

    def driver(self, is_open: bool) -> list[PackageSet]:
        branch = self.settings["driver_branch"]
        from_nvidia = self.settings["driver_source"] == "nvidia"
        given = [_wish(name) for name in self.settings["driver_packages"]]
        has_pin = from_nvidia and not self.is_rhel and int(branch) >= FIRST_WITH_PIN
        has_streams = from_nvidia and self.distribution in ("rhel8", "rhel9")
        stream = f"nvidia-driver:{branch}-{'open' if is_open else 'dkms'}" if has_streams else None
        packages = given or self._driver_packages(branch, is_open)
        return [
            _set("headers", self._headers()),
            # apt reads the pin that this package brings only at the start of a transaction.
            _set("pin", [_wish(f"nvidia-driver-pinning-{branch}")] if has_pin else [], repository=self._cuda()),
            _set("driver", packages, hold=True, stream=stream, repository=self._cuda()),
        ]

    def toolkit(self) -> PackageSet:
        base, architecture = self.settings["toolkit_mirror"].rstrip("/"), self.facts["cpu"]["architecture"]
        folder = f"rpm/{architecture}" if self.is_rhel else f"deb/{'amd64' if architecture == 'x86_64' else 'arm64'}"
        repository = {
            "name": "toolkit",
            "url": f"{base}/stable/{folder}",
            "key": self.settings["toolkit_key"] or f"{base}/gpgkey",
            "fingerprints": [self.settings["toolkit_key_fingerprint"] or TOOLKIT_KEY],
            "signs": "index",
        }
        packages = [_wish(name, version=self.settings["toolkit_version"]) for name in TOOLKIT]
        return _set("toolkit", packages, hold=True, adopt=True, repository=repository if base else None)

    def fabric(self, version: str, manager: bool, subnet_manager: bool, imex: bool) -> list[PackageSet]:
        """Before 580 the names end in the branch, and in Ubuntu's archive they still do."""
        branch = version.split(".")[0]

        def at_driver(*names: str) -> dict[str, Any]:
            spellings = [spelling for name in names for spelling in (name, f"{name}-{branch}")]
            return _wish(*spellings, version=version, hint="It must have exactly the driver's version.")

        managers = [at_driver("nvidia-fabricmanager", "nvidia-fabric-manager"), at_driver("libnvidia-nscq")]
        wanted = {
            "fabric_manager": managers if manager else [],
            "subnet_manager": [_wish("nvlsm")] if subnet_manager else [],
            "imex": [at_driver("nvidia-imex")] if imex else [],
        }
        return [_set(name, packages, hold=True, repository=self._cuda()) for name, packages in wanted.items()]

    def _driver_packages(self, branch: str, is_open: bool) -> list[dict[str, Any]]:
        hint = "Set gpu_host_driver_branch to a branch on offer."
        if self.settings["driver_source"] == "nvidia":
            name = "nvidia-open" if is_open else "cuda-drivers"
            return [_wish(name, f"{name}-{branch}", version=branch, hint=hint)]
        flavour = "-open" if is_open else ""
        if self.settings["distribution"] == "Ubuntu":
            headless = _wish(f"nvidia-headless-{branch}-server{flavour}", version=branch, hint=hint)
            return [headless, _wish(f"nvidia-utils-{branch}-server", version=branch)]
        hint += " Debian has the driver in the components contrib, non-free and non-free-firmware."
        parts = (f"nvidia{flavour}-kernel-dkms", "nvidia-smi", "libcuda1", "firmware-nvidia-gsp")
        return [
            _wish("nvidia-driver", version=branch, hint=hint),
            *(_wish(name, version=branch) for name in parts),
            _wish("nvidia-persistenced"),
        ]

    def _headers(self) -> list[dict[str, Any]]:
        kernel = self.facts["kernel"]
        hint = "The driver is built against them. Upgrade to a kernel that is still on offer, and reboot."
        if self.is_rhel:
            name = "kernel-64k-devel" if kernel.endswith("+64k") else "kernel-devel"
            version = re.sub(r"\.(x86_64|aarch64)(\+64k)?$", "", kernel)
            return [_wish(name, version=version, hint=hint), _wish("dkms", hint="It is in EPEL: enable that.")]
        # The second follows the kernel's upgrades, so that DKMS can build for the next one.
        flavour = re.sub(r"^[^-]*-(\d+-)?", "", kernel)
        return [_wish(f"linux-headers-{kernel}", hint=hint), _wish(f"linux-headers-{flavour}", optional=True)]

    @property
    def _cuda_url(self) -> str:
        architecture = "x86_64" if self.facts["cpu"]["architecture"] == "x86_64" else "sbsa"
        return f"{self.settings['driver_mirror'].rstrip('/')}/{self.distribution}/{architecture}"

    def _cuda(self) -> dict[str, Any] | None:
        if self.settings["driver_source"] != "nvidia" or not self.settings["driver_mirror"]:
            return None
        key, fingerprint = self.cuda_key
        repository = {"name": "cuda", "url": self._cuda_url, "key": key, "fingerprints": [fingerprint]}
        # Beside someone else's driver, the repository must not replace that at the host's next upgrade.
        return repository if self.installs_driver else {**repository, "only": _FABRIC_PACKAGES, "label": "NVIDIA CUDA"}


def _wish(*names: str, **details: Any) -> dict[str, Any]:
    return {"names": list(names), **details}


def _set(name: str, packages: list[dict[str, Any]], **details: Any) -> PackageSet:
    return {"name": name, "packages": packages, **{key: value for key, value in details.items() if value}}
