"""A containerd configuration in a temporary folder, and the means to edit and read it."""

import subprocess

from ansible_collections.warmpool.k8s.tests.support.containerd import containerd
from ansible_collections.warmpool.k8s.tests.support.host_modules import run_module

try:
    import tomllib
except ImportError:
    import tomli as tomllib

V1, V2, V3 = "plugins.cri", 'plugins."io.containerd.grpc.v1.cri"', 'plugins."io.containerd.cri.v1.runtime"'
TABLES = {1: V1, 2: V2, 3: V3, 4: V3}
RUNSC = {
    "name": "runsc",
    "runtime_type": "io.containerd.runsc.v1",
    "options": {"TypeUrl": "io.containerd.runsc.v1.options", "ConfigPath": "/etc/containerd/runsc.toml"},
    "settings": {"pod_annotations": ["dev.gvisor.*"]},
}
NVIDIA = {
    "name": "nvidia",
    "runtime_type": "io.containerd.runc.v2",
    "options": {"BinaryName": "/usr/bin/nvidia-container-runtime"},
}


def handler(table, name, runtime_type="io.containerd.runc.v2"):
    return f'[{table}.containerd.runtimes.{name}]\n  runtime_type = "{runtime_type}"\n'


def node_config(version, imports=None):
    """A node with the systemd cgroup driver and CNI paths of its own."""
    table = TABLES[version]
    return (
        "# Written by the platform team.\n"
        + (f"version = {version}\n" if version > 1 else "")
        + (f'imports = ["{imports}"]\n' if imports else "")
        + f'\n[{table}.cni]\n  conf_dir = "/srv/cni"  # Not the default.\n\n'
        + handler(table, "runc")
        + f"[{table}.containerd.runtimes.runc.options]\n  SystemdCgroup = true\n"
    )


class Config:
    """`release` is a key of containerd.SUITES, or None for a host with no binary."""

    def __init__(self, path, text, release):
        self.path = path
        self.program = containerd(release) if release else str(path.parent / "no-containerd")
        if text is not None:
            self.write(path.name, text)

    def write(self, name, text):
        path = self.path.parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    @property
    def text(self):
        return self.path.read_bytes().decode()

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.path.parent.rglob("*")}

    def run(self, **options):
        return run_module("containerd_runtime", **{"config_path": self.path, "containerd": self.program, **options})

    def ensure(self, **options):
        result = self.run(**options)
        assert not result["failed"], result["msg"]
        return result

    def refusal(self, **options):
        """The message of a run that must fail and touch nothing."""
        before = self.files()
        result = self.run(**options)
        assert result["failed"], self.text
        assert self.files() == before
        return result["msg"]

    def cri(self):
        """The CRI table, read without any of the collection's code."""
        if "no-containerd" in self.program:
            text = self.text.lstrip("\ufeff")
        else:
            command = [self.program, "--config", self.path, "config", "dump"]
            text = subprocess.run(command, cwd="/", text=True, capture_output=True, check=True).stdout
        data = tomllib.loads(text)
        return data["plugins"][TABLES[data.get("version", 1)].removeprefix("plugins.").strip('"')]

    def handlers(self):
        return self.cri()["containerd"]["runtimes"]
