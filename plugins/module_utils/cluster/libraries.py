"""The two libraries that talking to a cluster needs. Offline work, such as a filter's, goes on without them."""

from __future__ import annotations

import sys
from http.client import HTTPException

from ..common.errors import Failure

__all__ = ["TRANSPORT_ERRORS", "require_libraries", "urllib3", "yaml"]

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
        raise Failure(
            "NotInstalled",
            f"The Python that runs this task has no {_missing}, which comes with the package kubernetes. "
            f"Install that: {sys.executable} -m pip install kubernetes",
        )
