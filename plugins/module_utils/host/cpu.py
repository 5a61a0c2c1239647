"""The CPU's model, which decides where a snapshot can be restored."""

from __future__ import annotations

from typing import Any

_ARM_IMPLEMENTERS = {"0x41": "ARM", "0x48": "HiSilicon", "0x4e": "NVIDIA", "0x61": "Apple", "0xc0": "Ampere"}


def describe_cpu(cpuinfo: str, architecture: str) -> dict[str, Any]:
    """Read the first processor of /proc/cpuinfo."""
    fields: dict[str, str] = {}
    for line in cpuinfo.splitlines():
        key, _, value = line.partition(":")
        fields.setdefault(key.strip(), " ".join(value.split()))

    if implementer := fields.get("CPU implementer"):
        # arm64 gives numbers in place of a name, or one name for all models.
        vendor: str | None = _ARM_IMPLEMENTERS.get(implementer, implementer)
        model: str | None = f"{vendor} {fields.get('CPU part', 'unknown')}"
        signature = model
    else:
        vendor, model = fields.get("vendor_id"), fields.get("model name")
        # Clouds show one name, such as "Intel(R) Xeon(R) Processor", for several generations.
        signature = f"{vendor} {fields.get('cpu family')} {fields.get('model')}" if vendor else None

    flags = fields.get("flags", "").split()
    return {
        "architecture": architecture,
        "vendor": vendor,
        "model": model,
        "signature": signature,
        "virtualization": next((flag for flag in ("vmx", "svm") if flag in flags), None),
    }
