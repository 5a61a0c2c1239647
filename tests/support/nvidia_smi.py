"""Output in the shape of `nvidia-smi -q -x`, for hosts with no GPU."""

NO_CLUSTER = "00000000-0000-0000-0000-000000000000"
MISMATCH = "Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 580.95\n"


def gpu(minor=0, *, product="NVIDIA H100 80GB HBM3", mig=("Disabled", "Disabled"), fabric=None, extra=""):
    """`mig` is the current and the pending mode; `fabric` is state, status, cluster UUID and clique."""
    state, status, cluster, clique = fabric or ("N/A",) * 4
    return f"""
    <gpu id="00000000:{0x1A + minor:02X}:00.0">
        <product_name>{product}</product_name>
        <product_architecture>Hopper</product_architecture>
        <persistence_mode>Enabled</persistence_mode>
        <mig_mode><current_mig>{mig[0]}</current_mig><pending_mig>{mig[1]}</pending_mig></mig_mode>
        {extra}
        <uuid>GPU-{minor:08}-1111-2222-3333-444444444444</uuid>
        <minor_number>{minor}</minor_number>
        <fb_memory_usage><total>81559 MiB</total></fb_memory_usage>
        <fabric>
            <state>{state}</state><status>{status}</status>
            <cliqueId>{clique}</cliqueId><clusterUuid>{cluster}</clusterUuid>
        </fabric>
    </gpu>"""


def report(*gpus, driver="580.65.06"):
    return f"""<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v13.dtd">
<nvidia_smi_log>
    <driver_version>{driver}</driver_version>
    <cuda_version>13.0</cuda_version>{"".join(gpus)}
</nvidia_smi_log>
"""


def program(output, status=0):
    return f"#!/bin/sh\ncat <<'END'\n{output}\nEND\nexit {status}\n"
