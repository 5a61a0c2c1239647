"""The edge between the work on a host and Ansible."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .machine import HostError


def report(module: Any, work: Callable[[], dict[str, Any]]) -> None:
    """End the module with the work's result, or with a sentence about its failure."""
    try:
        result = work()
    except HostError as error:
        module.fail_json(msg=str(error))
    except OSError as error:
        hint = " Run the task with become: true." if isinstance(error, PermissionError) else ""
        module.fail_json(msg=f"{error.filename or 'The host'}: {error.strerror or error}.{hint}")
    else:
        for warning in result.pop("warnings", []):
            module.warn(warning)
        diff = result.pop("diff", None)
        module.exit_json(**result, **({"diff": diff} if diff and module._diff else {}))
