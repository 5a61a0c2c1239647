"""A disposable emulated machine with Debian's own kernel: real modules, udev, sysctls, KVM and reboots, slowly."""

import subprocess

from . import image
from .host import Host

PREPARE = """
mkdir -p "$1/etc/initramfs-tools/conf.d" "$1/usr/share/initramfs-tools/modules.d"
printf 'MODULES=list\\nCOMPRESSLEVEL=1\\n' >"$1/etc/initramfs-tools/conf.d/small"
printf '%s\\n' virtio_pci virtio_blk ext4 crc32c_generic >"$1/usr/share/initramfs-tools/modules.d/virtio"
"""
FINISH = """
echo '/dev/vda / ext4 defaults 0 0' >etc/fstab
printf '[Match]\\nType=ether\\n[Network]\\nAddress=10.0.2.15/24\\n' >etc/systemd/network/wired.network
chroot . systemctl --quiet enable systemd-networkd
chroot . systemctl --quiet mask systemd-networkd-wait-online
"""


def _images(suite):
    root = image.root_filesystem(suite, ["linux-image-amd64"], PREPARE, FINISH)

    def make_disk(folder):
        subprocess.run(["mke2fs", "-q", "-t", "ext4", "-d", root, folder / "disk.raw", "4G"], check=True)

    return root, image.once(root.with_name(f"{root.name}-disk"), make_disk) / "disk.raw"


class VirtualHost(Host):
    def start(self, suite=image.SUITE):
        root, disk = _images(suite)
        self._create(root)
        qemu = [
            "qemu-system-x86_64",
            *("-accel", "tcg,thread=multi", "-machine", "q35", "-cpu", "max", "-smp", "2", "-m", "2G"),
            *("-display", "none", "-serial", "stdio", "-monitor", "none", "-device", "virtio-rng-pci"),
            *("-kernel", root / "vmlinuz", "-initrd", root / "initrd.img"),
            *("-append", f"root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.hostname={self.name}"),
            *("-drive", f"file={disk},format=raw,if=virtio,snapshot=on"),
            *("-nic", "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:22-:22"),
        ]
        try:
            self._launch([*self.in_namespace, *qemu], {"TMPDIR": str(self.folder)})
            self.wait_until_booted(timeout=900)
        except BaseException:
            self.destroy()
            raise
        return self
