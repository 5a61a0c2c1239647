"""Make a container host a real node of the lab."""

import json
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from ..lab.binaries import KUBERNETES, PACKAGES, conda_prefix
from ..lab.lab import Lab
from ..lab.pki import Authority
from ..lab.processes import free_ports

IMAGE = "localhost/busybox:1"

CONTAINERD = f"""version = 2

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "{IMAGE}"
  restrict_oom_score_adj = true
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "/usr/lib/cni"
"""
RUNC_HANDLER = """[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.{}]
  runtime_type = "io.containerd.runc.v2"
"""
NETWORK = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "plugins": [{"type": "bridge", "isGateway": True, "ipam": {"type": "host-local", "subnet": "10.201.0.0/24"}}],
}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "authentication": {"x509": {"clientCAFile": "/srv/kubelet-ca.crt"}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "failSwapOn": False,
    "makeIPTablesUtilChains": False,
    "resolvConf": "",
    "imageGCHighThresholdPercent": 100,
    "evictionHard": {"memory.available": "1Mi"},
}

# The kubelet exits unless it finds these values, and the real sysctls are this machine's.
PREPARE = """
for pair in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1 vm/panic_on_oom=0 \\
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    copy=$(mktemp -p /run)
    echo "${pair#*=}" >"$copy"
    mount --bind "$copy" "/proc/sys/${pair%=*}"
done
for hierarchy in $(findmnt -rn -t cgroup -o TARGET); do mount -o remount,bind,rw "$hierarchy"; done
ln -s /dev/null /dev/kmsg
"""
MAKE_IMAGE = f"""
cd "$(mktemp -d)"
mkdir -p root/bin
cp /usr/bin/busybox root/bin
chroot root /bin/busybox --install -s /bin
tar -cf layer.tar -C root .
cat >config.json <<END
{{"architecture": "$(dpkg --print-architecture)", "os": "linux", "config": {{"Cmd": ["/bin/sleep", "86400"]}},
 "rootfs": {{"type": "layers", "diff_ids": ["sha256:$(sha256sum layer.tar | cut -c-64)"]}}}}
END
echo '[{{"Config": "config.json", "RepoTags": ["{IMAGE}"], "Layers": ["layer.tar"]}}]' >manifest.json
tar -c manifest.json config.json layer.tar | ctr -n k8s.io images import -
"""


class KubeletLab(Lab):
    """A lab without stand-ins, whose API server can read pods' logs from a real kubelet."""

    def __init__(self, folder, **options):
        self.kubelet_authority = Authority(folder, "kubelet-ca")
        client = self.kubelet_authority.issue("api-server")
        flags = [f"--kubelet-client-certificate={client.cert}", f"--kubelet-client-key={client.key}"]
        super().__init__(standins=(), api_server_flags=flags, **options)


def join(host, lab, runc_handlers=()):
    """Start a kubelet on the host, which was started with cgroup_v2=False, and wait until its Node is ready."""
    api_port, (port,) = urlsplit(lab.server).port, free_ports(1)
    # The host has no network. The kubelet and the API server each find the other on loopback, through ssh.
    forwards = ["-R", f"{api_port}:127.0.0.1:{api_port}", "-L", f"127.0.0.1:{port}:127.0.0.1:{port}"]
    subprocess.run(["ssh", "-F", host.ssh_config, "-O", "forward", *forwards, host.name], check=True)
    # A kubelet refuses to register a loopback address, but keeps one that it takes to be from a cloud provider.
    status = {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}]}
    lab.api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": host.name}, "status": status})

    program = conda_prefix(f"kubernetes-{KUBERNETES}", PACKAGES) / "bin/kubelet"
    host.write("/usr/bin/kubelet", program.read_bytes(), "755")
    host.write("/srv/kubeconfig", Path(lab.kubeconfig).read_text(), "600")
    host.write("/srv/kubelet", json.dumps({**KUBELET, "port": port}))
    host.write("/srv/kubelet-ca.crt", lab.kubelet_authority.cert.read_text())
    host.write("/etc/cni/net.d/pods.conflist", json.dumps(NETWORK))
    host.write("/etc/containerd/config.toml", CONTAINERD + "".join(map(RUNC_HANDLER.format, runc_handlers)))
    host.run(f"{PREPARE}systemctl restart containerd{MAKE_IMAGE}")
    options = "--config=/srv/kubelet --kubeconfig=/srv/kubeconfig --cloud-provider=external"
    host.run(f"systemd-run --unit=kubelet kubelet {options}")

    def ready():
        conditions = lab.api.get("v1", "Node", host.name)["status"].get("conditions", ())
        return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)

    lab.eventually(ready, f"the Node {host.name} to be ready", timeout=300)
