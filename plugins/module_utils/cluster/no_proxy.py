"""NO_PROXY as Go reads it, and so kubectl. The standard library's version knows no address ranges."""

from __future__ import annotations

from ipaddress import ip_address, ip_network
from urllib.parse import SplitResult


def bypasses_proxy(url: SplitResult, no_proxy: str) -> bool:
    host = url.hostname or ""
    port = url.port or (443 if url.scheme == "https" else 80)
    entries = (entry.strip().lower() for entry in no_proxy.split(","))
    return any(_matches(host, entry.removesuffix(f":{port}")) for entry in entries if entry)


def _matches(host: str, entry: str) -> bool:
    try:
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        domain = entry.lstrip("*.")
        return entry == "*" or host == domain or host.endswith(f".{domain}")
