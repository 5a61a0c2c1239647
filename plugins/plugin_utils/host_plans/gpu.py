"""From gpu_host's variables and a host's facts to the options of each of its tasks."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from .gpu_packages import CUDA_KEYS, Catalogue
from .shared import Facts, Settings

UNIT = "warmpool-gpu.service"
BLACKLIST = "/etc/modprobe.d/warmpool-gpu_host-nouveau.conf"
CDI_SPEC = "/var/run/cdi/nvidia.yaml"
FIRST_TURING = 0x1E00  # PCI device numbers rise with the generations.
LAST_BRANCH_BEFORE_TURING = 580
OLDEST_FOR_COMPUTE_DOMAINS = (570, 158, 1)
_AUTO = ("auto", "", None)
_HEADING = "# Written by warmpool.k8s for gpu_host; edits are overwritten.\n"
_READERS_OF_DEVICES = (
    "containerd.service kubelet.service k3s.service k3s-agent.service rke2-server.service rke2-agent.service"
)


def plan(settings: Settings, facts: Facts) -> dict[str, Any]:
    """Worked out anew after each probe, so later steps see what earlier ones did."""
    host = _Host({**settings, "driver_branch": str(settings["driver_branch"] or "")}, facts)
    if settings["state"] == "absent":
        return {"problems": [], "handlers": [], "reboot_reasons": host.reboot_reasons_after_removal()}
    if problems := host.bad_settings():
        return {"problems": problems}
    catalogue = Catalogue(host.settings, facts, host.owns_driver)
    fabric = catalogue.fabric(host.version, host.fabric_manager, host.subnet_manager, host.imex != "none")
    return {
        "problems": host.driver_problems() + host.repository_problems(catalogue) + host.node_problems(),
        "driver_sets": catalogue.prerequisites() + (catalogue.driver(host.is_open) if host.installs_driver else []),
        "software_sets": [catalogue.toolkit(), *(fabric if host.version else [])],
        "modules": [{"name": "ib_umad", "optional": True}] if host.subnet_manager else [],
        "files": host.files(),
        "driver_answers": host.driver_answers,
        "fabric_manager": host.fabric_manager,
        "masks_imex": host.imex == "compute_domains",
        "handlers": host.handlers(),
        "reboot_reasons": host.reboot_reasons(),
        "faults": host.faults(),
    }


@dataclass(frozen=True)
class _Host:
    settings: Settings
    facts: Facts

    @property
    def gpu(self) -> Facts:
        gpu: Facts = self.facts["gpu"]
        return gpu

    @property
    def found_version(self) -> str | None:
        version: str | None = self.gpu["driver_version"] or self.gpu["installed_version"]
        return version

    @property
    def version(self) -> str:
        """Only the branch, until its driver is on disk."""
        branch, found = self.settings["driver_branch"], self.found_version or ""
        return found if found.startswith(f"{branch}.") or not self.installs_driver else str(branch)

    @property
    def driver_answers(self) -> bool:
        return bool(self.gpu["devices"])

    @property
    def only_module_is_left(self) -> bool:
        return bool(self.gpu["loaded_version"]) and not self.found_version and not self.gpu["nvidia_smi"]

    @property
    def owns_driver(self) -> bool:
        return "driver" in self.settings["sets"] or self.installs_driver

    @property
    def installs_driver(self) -> bool:
        has_other = self.found_version or self.gpu["loaded_version"] or self.gpu["nvidia_smi"]
        return bool(self.settings["driver_branch"]) and ("driver" in self.settings["sets"] or not has_other)

    @property
    def has_old_gpu(self) -> bool:
        return any(int(gpu["device_id"] or "0xffff", 16) < FIRST_TURING for gpu in self.gpu["pci"])

    @property
    def is_open(self) -> bool:
        flavour = self.settings["driver_flavour"]
        return bool(flavour == "open" or (flavour == "auto" and not self.has_old_gpu))

    @property
    def fabric_manager(self) -> bool:
        if self.settings["fabric_manager"] not in _AUTO:
            return bool(boolean(self.settings["fabric_manager"]))
        # NVLink 5 boards hide their switches from the bus. Grace trays wait too, but for a manager in the rack.
        waiting = any(device["fabric_state"] not in (None, "Completed") for device in self.gpu["devices"])
        on_board = self.gpu["nvswitch"] or (waiting and self.facts["cpu"]["architecture"] == "x86_64")
        return bool(on_board) or "fabric_manager" in self.settings["sets"]

    @property
    def subnet_manager(self) -> bool:
        is_nvlink_5 = any(device["architecture"] == "Blackwell" for device in self.gpu["devices"])
        return self.fabric_manager and (is_nvlink_5 or "subnet_manager" in self.settings["sets"])

    @property
    def imex(self) -> str:
        if self.settings["imex"] != "auto":
            return str(self.settings["imex"])
        return "compute_domains" if self.gpu["clique"] or "imex" in self.settings["sets"] else "none"

    def bad_settings(self) -> list[str]:
        problems = []
        if not re.fullmatch(r"(\d{3})?", self.settings["driver_branch"]):
            problems.append("gpu_host_driver_branch must be a branch's number, such as 580, or empty.")
        if not re.fullmatch(r"\d+\.\d+\.\d+(-[\w.]+)?", str(self.settings["toolkit_version"])):
            problems.append("gpu_host_toolkit_version must be a whole version, such as 1.20.0.")
        if not re.fullmatch(r"(/[\w.+-]+)*/?", self.settings["toolkit_dir"]) or self.settings["toolkit_dir"] == "/":
            problems.append("gpu_host_toolkit_dir must be a directory's absolute path, or empty.")
        if self.settings["fabric_manager"] not in _AUTO:
            try:
                boolean(self.settings["fabric_manager"])
            except TypeError:
                problems.append("gpu_host_fabric_manager must be auto, true or false.")
        return problems

    def driver_problems(self) -> list[str]:
        gpu, branch = self.gpu, self.settings["driver_branch"]
        if gpu["state"] == "absent":
            return ["It has no NVIDIA GPU. Attach one, or take the host out of the GPU hosts."]
        if self.installs_driver:
            return self._build_problems()
        if self.only_module_is_left:
            return [
                f"NVIDIA's module {gpu['loaded_version']} is loaded, but the rest of the driver is missing. "
                "Reboot if the driver was removed. If it lies elsewhere, set warmpool_nvidia_smi."
            ]
        if not (self.found_version or gpu["loaded_version"]):
            way_out = "Remove what is left of it" if branch else "Set gpu_host_driver_branch to install one"
            return [f"It has no working driver. {way_out}, or repair it.", *gpu["problems"]]
        if not self.driver_answers and gpu["state"] != "reboot_required" and not self.owns_driver:
            return ["Its driver does not work.", *gpu["problems"]]
        if branch and self.found_version and not self.found_version.startswith(f"{branch}."):
            return [
                f"It has driver {self.found_version}, which this role did not install and will not replace with "
                f"{branch}. Remove that driver, or empty gpu_host_driver_branch to adopt it."
            ]
        return []

    def _build_problems(self) -> list[str]:
        problems = []
        if self.has_old_gpu and (self.is_open or int(self.settings["driver_branch"]) > LAST_BRANCH_BEFORE_TURING):
            problems.append("A GPU older than Turing needs the proprietary flavour, of branch 580 or earlier.")
        if self.facts["secure_boot"] and not self.settings["secure_boot_ok"] and not self.driver_answers:
            problems.append(
                "Secure Boot would refuse the modules that DKMS builds. Turn it off, or enrol DKMS's key with mokutil "
                "and set gpu_host_secure_boot_ok."
            )
        holders = {gpu["driver"] for gpu in self.gpu["pci"]}
        if holders and not holders & {None, "nvidia", "nouveau"}:
            problems.append(f"Every GPU is held by {', '.join(sorted(holders))}. Release at least one.")
        return problems

    def repository_problems(self, catalogue: Catalogue) -> list[str]:
        if not self.installs_driver:
            return []
        if self.settings["driver_source"] == "distribution":
            lacks = catalogue.is_rhel and not self.settings["driver_packages"]
            return ["RHEL has no driver of its own. Use NVIDIA's, or name gpu_host_driver_packages."] if lacks else []
        if self.settings["driver_mirror"] and not all(catalogue.cuda_key):
            known = ", ".join(name for name, key in CUDA_KEYS.items() if all(key))
            return [
                f"The key of NVIDIA's repository is pinned for {known}, and not for {catalogue.distribution}. "
                "Set gpu_host_driver_key and gpu_host_driver_key_fingerprint."
            ]
        return []

    def node_problems(self) -> list[str]:
        containerd, edits = self.facts["containerd"], self.settings["containerd"]
        problems = list(containerd["problems"]) if edits else []
        lacks_default = self.settings["default_runtime"] and containerd["default_handler"] != "nvidia"
        if edits and lacks_default and containerd["layout"] != "containerd":
            problems.append(f"{containerd['layout']} picks the default handler: give it default-runtime: nvidia.")
        if self.imex == "compute_domains":
            numbers = tuple(map(int, re.findall(r"\d+", self.version)))
            if numbers and numbers < OLDEST_FOR_COMPUTE_DOMAINS[: len(numbers)]:
                problems.append(f"ComputeDomains need driver 570.158.01 or later, not {self.version}.")
            if edits and not (self.settings["cdi"] and self._has_cdi):
                problems.append("ComputeDomains need CDI: containerd 1.7 or later, and gpu_host_cdi.")
        return problems

    @property
    def _has_cdi(self) -> bool:
        containerd = self.facts["containerd"]
        return (
            not str(containerd["version"]).startswith("1.")
            or containerd["cdi"] is not None
            or not containerd["handlers"]
        )

    def handlers(self) -> list[dict[str, Any]]:
        containerd = self.facts["containerd"]
        # k3s and RKE2 add the handler themselves when they find the toolkit.
        if not self.settings["containerd"] or containerd["layout"] != "containerd":
            return []
        handler = {
            "name": "nvidia",
            "runtime_type": "io.containerd.runc.v2",
            "default": self.settings["default_runtime"],
        }
        if "nvidia" not in containerd["handlers"] or containerd["managed"].get("nvidia") == "gpu_host":
            handler["options"] = {"BinaryName": "/usr/bin/nvidia-container-runtime"}
        if self.settings["cdi"] and self._has_cdi:
            handler["enable_cdi"] = True
        return [handler]

    def files(self) -> list[dict[str, str]]:
        units = "/etc/systemd/system"
        files = [
            {"path": f"{units}/{UNIT}", "content": self._unit()},
            {"path": f"{units}/multi-user.target.wants/{UNIT}", "link": f"{units}/{UNIT}"},
        ]
        if self.owns_driver:
            files.append({"path": BLACKLIST, "content": f"{_HEADING}blacklist nouveau\noptions nouveau modeset=0\n"})
        if self.imex == "compute_domains":
            files.append({"path": f"{units}/nvidia-imex.service", "link": "/dev/null"})
        return files

    def _unit(self) -> str:
        persistence, smi = self.settings["persistence"], self.gpu["nvidia_smi"] or "/usr/bin/nvidia-smi"
        smi = '"' + re.sub(r'["\\]', r"\\\g<0>", smi).replace("%", "%%") + '"'
        wanted = {"nvidia-persistenced.service": persistence, "nvidia-fabricmanager.service": self.fabric_manager}
        commands = {
            "nvidia-ctk system create-device-nodes --control-devices --load-kernel-modules": True,
            # Either call also makes the device node of each GPU.
            f"{smi} --persistence-mode=1": persistence,
            f"{smi} --list-gpus": not persistence,
            "nvidia-ctk system create-dev-char-symlinks --create-all": True,
            f"nvidia-ctk cdi generate --output={CDI_SPEC}": self.settings["cdi"],
        }
        lines = [
            "[Unit]",
            "Description=Prepare NVIDIA GPUs for containers",
            *(f"Wants={unit}" for unit, needed in wanted.items() if needed),
            f"After=systemd-modules-load.service {' '.join(wanted)}",
            f"Before={_READERS_OF_DEVICES}",
            "\n[Service]",
            "Type=oneshot",
            "RemainAfterExit=yes",
            "# A GPU that hangs must not keep the node's other pods from starting.",
            "TimeoutStartSec=300",
            *(f"ExecStart={command}" for command, needed in commands.items() if needed),
            "\n[Install]",
            "WantedBy=multi-user.target\n",
        ]
        return _HEADING + "\n".join(lines)

    def reboot_reasons(self) -> list[str]:
        if self.gpu["state"] == "reboot_required":
            return list(self.gpu["problems"])
        if self.owns_driver and self.gpu["nouveau"] and not self.driver_answers:
            return ["nouveau holds the GPUs until the next boot."]
        return []

    def reboot_reasons_after_removal(self) -> list[str]:
        # A module that a driver container loaded looks the same, and is no reason to reboot.
        was_ours = "driver" in self.settings["sets"]
        return (
            ["The driver is removed, but its module is still loaded."] if was_ours and self.only_module_is_left else []
        )

    def faults(self) -> list[str]:
        """What keeps a configured host from being ready."""
        gpu, branch = self.gpu, self.settings["driver_branch"]
        if gpu["state"] != "ready":
            build = ["`dkms status` and `dmesg` show why the module does not load."] * (gpu["state"] == "no_driver")
            return [f"Its GPUs are not ready ({gpu['state']}).", *gpu["problems"], *build]
        faults = []
        if branch and not gpu["driver_version"].startswith(f"{branch}."):
            faults.append(f"The packages of branch {branch} brought driver {gpu['driver_version']}. Name that branch.")
        if self.settings["persistence"] and not all(device["persistence"] for device in gpu["devices"]):
            faults.append("Persistence mode stays off. See `journalctl -u nvidia-persistenced`.")
        if self.imex != "none" and not gpu["imex_channels"]:
            faults.append("The driver offers no IMEX channels: /proc/devices lacks nvidia-caps-imex-channels.")
        return faults
