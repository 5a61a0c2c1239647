"""Stand-ins for NVIDIA's packages: the real names and dependencies around small scripts."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from ansible_collections.warmpool.k8s.tests.support.nvidia_smi import NO_CLUSTER, gpu, report

#: NVIDIA's repository for Debian 13 begins with branch 590. Of these, runsc lists only CURRENT.
OLD, CURRENT, NEXT = "590.44.01", "590.48.01", "595.71.05"
#: No driver has this version, and it is the newest fabric manager of the branch.
STRAY = "590.99.01"
CLIQUE = ("7b1d0c52-0000-4000-8000-000000000001", "7")
FABRICS = {
    "pcie": None,
    "waiting": ("In Progress", "N/A", "N/A", "N/A"),
    "hgx": ("Completed", "Success", NO_CLUSTER, "0"),
    "nvl": ("Completed", "Success", *CLIQUE),
}


@dataclass
class Package:
    """A file's text that starts with #! makes a program, and a Path makes a link."""

    name: str
    version: str
    files: dict = field(default_factory=dict)
    needs: tuple = ()
    #: Needed at this package's own version.
    needs_alike: tuple = ()
    conflicts: str = ""
    #: Started by the Debian package, as is their custom.
    service: str = ""


def _program(name, version):
    return (Path(__file__).parent / "programs" / name).read_text().replace("@VERSION@", version)


def _service(name, version, command):
    unit = f"[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart={command}\n[Install]\nWantedBy=multi-user.target\n"
    return Package(name, version, {f"/usr/lib/systemd/system/{name}.service": unit}, service=name)


def driver(version):
    reports = {
        f"/usr/share/nvidia-smi/{name}.xml": report(gpu(fabric=each), driver=version) for name, each in FABRICS.items()
    }
    tools = {
        "/usr/bin/nvidia-smi": _program("nvidia-smi", version),
        f"/usr/lib64/libnvidia-ml.so.{version}": "",
        "/usr/lib64/libnvidia-ml.so.1": Path(f"libnvidia-ml.so.{version}"),
    }
    parts = [
        Package("nvidia-driver-cuda", version, {**tools, **reports}),
        Package("nvidia-kernel-open-dkms", version, {"/usr/src/nvidia/version": version}, needs=("dkms",)),
        _service("nvidia-persistenced", version, "/bin/true"),
    ]
    return [Package("nvidia-open", version, needs_alike=tuple(part.name for part in parts)), *parts]


def pin(version):
    """For a branch or a whole version. Not every one has a pin."""
    rule = f"Package: nvidia-*\nPin: version {version}*\nPin-Priority: 1000\n"
    files = {"/etc/apt/preferences.d/nvidia-driver-pin": rule}
    return Package(f"nvidia-driver-pinning-{version}", version, files, conflicts="nvidia-driver-pinning")


def fabric(version):
    manager = _service("nvidia-fabricmanager", version, "/usr/bin/nv-fabricmanager")
    manager.files["/usr/bin/nv-fabricmanager"] = _program("nv-fabricmanager", version)
    return [
        manager,
        Package("libnvidia-nscq", version),
        _service("nvidia-imex", version, "/usr/bin/touch /run/imex-ran"),
    ]


def toolkit(version):
    programs = {
        "/usr/bin/nvidia-ctk": _program("nvidia-ctk", version),
        "/usr/bin/nvidia-cdi-hook": "#!/bin/sh\n",
        "/usr/bin/nvidia-container-runtime": '#!/bin/sh\nexec runc "$@"\n',
    }
    parts = [
        Package("nvidia-container-toolkit-base", version, programs),
        Package("libnvidia-container-tools", version),
        Package("libnvidia-container1", version),
    ]
    return [Package("nvidia-container-toolkit", version, needs_alike=tuple(part.name for part in parts)), *parts]


def distribution(family):
    """What the host's own repositories would have, and a package of someone else's that needs DKMS too."""
    kernel = os.uname().release
    headers = {f"/usr/src/linux-headers-{kernel}/Makefile": ""}
    common = [Package("dkms", "3.2"), Package("other-dkms", "1.0", needs=("dkms",))]
    if family == "rpm":
        return [*common, Package("kernel-devel", "6.12.0", headers), Package("python3-dnf-plugin-versionlock", "4.3")]
    return [*common, Package(f"linux-headers-{kernel}".lower(), "1", headers)]


def cuda(family):
    drivers = [package for version in (OLD, CURRENT, NEXT) for package in driver(version)]
    fabrics = [package for version in (OLD, CURRENT, STRAY, NEXT) for package in fabric(version)]
    return [*drivers, *fabrics, *([pin("590"), pin(CURRENT)] if family == "deb" else [])]
