"""The libraries that talking to a cluster needs. Offline work, such as a filter's, goes on without them."""

from __future__ import annotations

import sys
from http.client import HTTPException
from importlib.util import find_spec
from typing import Callable

from ..common.errors import Failure

__all__ = ["TRANSPORT_ERRORS", "require_libraries", "socks_manager", "urllib3", "yaml"]

TRANSPORT_ERRORS: tuple[type[Exception], ...] = (HTTPException, OSError)
_missing = None
try:
    import urllib3
    import yaml

    TRANSPORT_ERRORS += (urllib3.exceptions.HTTPError,)
except ImportError as error:
    _missing = error.name
    urllib3 = yaml = None  # type: ignore[assignment]


def require_libraries() -> None:
    if _missing:
        raise _not_installed(f"has no {_missing}", "urllib3 PyYAML")


def socks_manager() -> Callable[..., urllib3.PoolManager]:
    if find_spec("socks") is None:
        raise _not_installed("needs PySocks for a SOCKS proxy", "PySocks")
    from urllib3.contrib.socks import SOCKSProxyManager

    return SOCKSProxyManager


def _not_installed(problem: str, packages: str) -> Failure:
    advice = f"Install that: {sys.executable} -m pip install {packages}"
    return Failure("NotInstalled", f"The Python that runs this task {problem}. {advice}")
