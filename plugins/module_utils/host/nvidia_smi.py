"""Reads what `nvidia-smi -q -x` prints: an XML report, or an error as plain text."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from .machine import CommandOutput

_NO_VALUE = ("", "N/A", "[N/A]", "Not Supported", "[Not Supported]")
_LOST = ("GPU is lost", "Unknown Error", "GPU requires reset")
_RESET = "Reboot the host; if that does not help, look for Xid messages in dmesg."

# State, exit status, words of the message, advice.
_ERRORS = (
    ("reboot_required", 18, "version mismatch", "The driver's packages changed under the loaded module. Reboot."),
    ("no_driver", 9, "couldn't communicate with the NVIDIA driver", "Install the driver, or load its module."),
    ("no_driver", 12, "couldn't find libnvidia-ml", "Install the driver's libraries."),
    ("absent", 6, "No devices were found", "Look for NVRM messages in dmesg: the driver may not suit this GPU."),
    ("error", 4, "Insufficient Permissions", "Run the task with become: true."),
    ("error", 15, "Unable to determine the device handle", f"A GPU fell off the bus. {_RESET}"),
)


@dataclass
class SmiReport:
    state: str
    problems: list[str] = field(default_factory=list)
    driver_version: str | None = None
    cuda_version: str | None = None
    clique: str | None = None
    devices: list[dict[str, Any]] = field(default_factory=list)


def version_in(text: str | None) -> str | None:
    """The first version number in a text. It stays a string, as leading zeros count."""
    found = re.search(r"\d+(\.\d+)+", text or "")
    return found.group() if found else None


def read_report(output: CommandOutput) -> SmiReport:
    # Warnings, such as that of a corrupt infoROM, stand outside the XML.
    document = re.search(r"<nvidia_smi_log>.*</nvidia_smi_log>", output.stdout, re.DOTALL)
    if document is None:
        return _read_error(output)
    try:
        log = ElementTree.fromstring(document.group())
    except ElementTree.ParseError as error:
        return SmiReport("error", [f"nvidia-smi printed broken XML ({error}). Run nvidia-smi -q -x by hand."])

    gpus = log.findall("gpu")
    report = SmiReport(
        "ready" if gpus else "absent",
        driver_version=version_in(_text(log, "driver_version")) or version_in(_text(log, "kmd_version")),
        cuda_version=version_in(_text(log, "cuda_version")),
        devices=[_device(gpu) for gpu in gpus],
    )
    _judge(report, gpus)
    if output.status != 0:
        remarks = re.sub(r"<\?xml.*</nvidia_smi_log>", "", output.stdout, flags=re.DOTALL)
        report.problems += _read_error(CommandOutput(output.status, remarks, output.stderr)).problems
        if output.status != 14:  # A corrupt infoROM does not stop the GPU.
            report.state = "error"
    return report


def _read_error(output: CommandOutput) -> SmiReport:
    text = " ".join(f"{output.stdout} {output.stderr}".split())
    if output.status is None:
        return SmiReport("error", [f"nvidia-smi failed: {text}. Run it by hand; if it hangs, reboot the host."])
    if "<nvidia_smi_log" in text:
        return SmiReport("error", ["nvidia-smi's report is cut short. Run nvidia-smi -q -x by hand."])
    by_words = (error for error in _ERRORS if error[2] in text)
    by_status = (error for error in _ERRORS if error[1] == output.status)
    state, _, _, advice = next(by_words, None) or next(by_status, ("error", 0, "", "Run nvidia-smi by hand."))
    first_sentence = text.split(". ")[0].rstrip(".")[:200] or "nothing"
    return SmiReport(state, [f'nvidia-smi exits with {output.status} and says "{first_sentence}". {advice}'])


def _judge(report: SmiReport, gpus: list[ElementTree.Element]) -> None:
    for gpu, device in zip(gpus, report.devices):
        name = f"GPU {device['pci_address']}"
        action = _text(gpu, "gpu_recovery_action")
        if any(words in (gpu.findtext(path) or "") for path in ("product_name", "uuid") for words in _LOST):
            report.state = "error"
            report.problems.append(f"{name} does not answer. {_RESET}")
        elif action not in (None, "None") or device["mig_pending"] != device["mig"]:
            report.state = "error" if report.state == "error" else "reboot_required"
            reason = "a change of MIG mode" if action in (None, "None") else f'the recovery action "{action}"'
            report.problems.append(f"{name} waits for {reason}. Reset the GPU, or reboot.")
        if device["fabric_state"] and not _registered(gpu):
            report.problems.append(
                f"{name} has not joined its NVLink fabric (state {device['fabric_state']}, status "
                f"{_text(gpu, 'fabric/status') or 'none'}), so CUDA cannot start. Check the fabric manager."
            )
            report.state = "error" if report.state == "ready" else report.state

    cliques = {device["clique"] for device in report.devices}
    if len(cliques) == 1:
        report.clique = cliques.pop()
    elif cliques:
        listed = ", ".join(sorted(clique or "none" for clique in cliques))
        report.problems.append(
            f"The GPUs disagree about their NVLink clique ({listed}). Check the fabric's partitions."
        )


def _device(gpu: ElementTree.Element) -> dict[str, Any]:
    current, pending = _text(gpu, "mig_mode/current_mig"), _text(gpu, "mig_mode/pending_mig")
    return {
        "product": _text(gpu, "product_name"),
        "architecture": _text(gpu, "product_architecture"),
        "memory_mib": _number(gpu, "fb_memory_usage/total"),
        "uuid": _text(gpu, "uuid"),
        "minor": _number(gpu, "minor_number"),
        # nvidia-smi pads the PCI domain to eight digits, and sysfs to four.
        "pci_address": re.sub(r"^0000(?=\w{4}:)", "", gpu.get("id", "").lower()),
        "persistence": _text(gpu, "persistence_mode") == "Enabled",
        "mig": current == "Enabled",
        "mig_pending": (pending or current) == "Enabled",
        "mig_capable": current is not None,
        "mig_devices": [
            {"memory_mib": _number(instance, "fb_memory_usage/total")}
            for instance in gpu.findall("mig_devices/mig_device")
        ],
        "fabric_state": _text(gpu, "fabric/state"),
        "clique": _clique(gpu),
    }


def _registered(gpu: ElementTree.Element) -> bool:
    return _text(gpu, "fabric/state") == "Completed" and _text(gpu, "fabric/status") in ("Success", None)


def _clique(gpu: ElementTree.Element) -> str | None:
    cluster, number = _text(gpu, "fabric/clusterUuid"), _text(gpu, "fabric/cliqueId")
    # A board whose NVLink ends at its own switches reports a cluster UUID of zeros.
    if _registered(gpu) and cluster and cluster.strip("0-") and number:
        return f"{cluster}.{number}"
    return None


def _text(element: ElementTree.Element, path: str) -> str | None:
    text = (element.findtext(path) or "").strip()
    return None if text in _NO_VALUE else text


def _number(element: ElementTree.Element, path: str) -> int | None:
    found = re.match(r"\d+", _text(element, path) or "")
    return int(found.group()) if found else None
