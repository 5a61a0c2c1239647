"""A disposable systemd host in a container: real apt, systemd and containerd on this machine's kernel."""

import subprocess

from . import image
from .host import Host

# With --keep-unit nspawn leaves a reboot to its supervisor, and asks for one with status 133.
SUPERVISOR = """
mkdir -p /run/systemd
mount -t tmpfs tmpfs /run/systemd
mount -t overlay overlay -o "lowerdir=$1,upperdir=$2/upper,workdir=$2/work" "$2/root"
shift 2
until "$@"; do [ $? = 133 ]; done
"""

# The rest of /proc/sys is this machine's kernel and stays read-only.
OWN_SYSCTLS = """[Unit]
DefaultDependencies=no
Before=systemd-sysctl.service

[Service]
Type=oneshot
ExecStart=mount --bind /proc/sys/net /proc/sys/net
ExecStart=mount -o remount,bind,rw /proc/sys/net
ExecStart=-mount --bind --read-only /proc/mtrr /proc/mtrr
"""

# What acts on the shared kernel. CAP_SYS_BOOT stays: in a PID namespace a reboot ends only that namespace, and
# nspawn's system call filter refuses kexec and swapon.
DROPPED_CAPABILITIES = (
    "CAP_SYS_MODULE,CAP_SYS_RAWIO,CAP_SYS_TIME,CAP_SYS_PACCT,CAP_SYSLOG,CAP_WAKE_ALARM,CAP_BLOCK_SUSPEND,"
    "CAP_MAC_ADMIN,CAP_MAC_OVERRIDE,CAP_AUDIT_CONTROL"
)


class NspawnHost(Host):
    def start(self, suite=image.SUITE, *, cgroup_v2=True):
        """Boot a fresh host, in place of any of the same name.

        On a machine with cgroup v1 the host's cgroup v2 has no controllers, so a kubelet needs `cgroup_v2=False`.
        """
        base = image.root_filesystem(suite)
        self._create(base)
        for name in ("upper", "work", "root"):
            (self.folder / name).mkdir()
        subprocess.run(["cp", "-a", base / "var/lib", self.folder / "lib"], check=True)
        units = self.folder / "upper/etc/systemd/system"
        (units / "sysinit.target.wants").mkdir(parents=True)
        (units / "own-sysctls.service").write_text(OWN_SYSCTLS)
        (units / "sysinit.target.wants/own-sysctls.service").symlink_to("../own-sysctls.service")
        (units / "sys-fs-fuse-connections.mount").symlink_to("/dev/null")  # It would show this machine's too.
        (self.folder / "upper/etc/hostname").write_text(f"{self.name}\n")
        (self.folder / "upper/etc/hosts").write_text(f"127.0.0.1 localhost {self.name}\n")
        nspawn = [
            "systemd-nspawn",
            *("--quiet", "--boot", "--register=no", "--keep-unit", "--console=read-only", "--capability=all"),
            *("--resolv-conf=off", "--link-journal=no"),
            f"--drop-capability={DROPPED_CAPABILITIES}",
            "--system-call-filter=@keyring bpf",  # For runc.
            f"--directory={self.folder}/root",
            f"--machine={self.namespace}",
            f"--network-namespace-path=/run/netns/{self.namespace}",
            f"--bind={self.folder}/lib:/var/lib",  # An overlay cannot hold the upper layers of other overlays.
        ]
        environment = {"SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"} if cgroup_v2 else {}
        try:
            self._launch(
                ["unshare", "--mount", "sh", "-ec", SUPERVISOR, "supervisor", base, self.folder, *nspawn], environment
            )
            self.wait_until_booted()
        except BaseException:
            self.destroy()
            raise
        return self
