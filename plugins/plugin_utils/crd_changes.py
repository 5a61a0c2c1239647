"""Runs a module that may change CRDs, and checks their stored objects on the controller, where the validator is."""

from __future__ import annotations

from dataclasses import replace

from ..module_utils.common.errors import SHOWN_FINDINGS, Failure, refuse_errors
from ..module_utils.common.model import WARNING, Finding, Manifest, Params, Result
from ..module_utils.crds.stored import UNCHECKED
from .action import ClusterAction
from .validation.batch import INSTALL_IT, NO_JSONSCHEMA


def dispatch_with_crds(action: ClusterAction, request: Params) -> Result:
    """With the option `force`, objects that do not fit are only warned of."""
    unchecked = {**request, "stored_objects_checked": False}
    in_background = action._task.async_val
    first = _foreground_dry_run(action, unchecked) if in_background else action.dispatch(unchecked)
    if first.get("failure", {}).get("reason") != UNCHECKED:
        return action.dispatch(unchecked) if in_background else first

    findings = _misfits(first["affected"])
    if request.get("force"):
        findings = [replace(finding, severity=WARNING, hint="") for finding in findings]
    _refuse(findings)
    result = action.dispatch({**request, "stored_objects_checked": True})
    if findings:
        result["findings"] = [*result.get("findings", ()), *(finding.as_result() for finding in findings)]
        warnings = [f"{finding.object}: {finding}" for finding in findings[:SHOWN_FINDINGS]]
        result["warnings"] = [*result.get("warnings", ()), *warnings]
    return result


def _foreground_dry_run(action: ClusterAction, params: Params) -> Result:
    """A background job cannot hand its objects back to us."""
    task = action._task
    settings = task.async_val, task.check_mode
    task.async_val, task.check_mode = 0, True
    try:
        return action._ship(params)
    finally:
        task.async_val, task.check_mode = settings


def _refuse(findings: list[Finding]) -> None:
    try:
        refuse_errors(findings)
    except Failure as failure:
        message = f"No CRD was changed, because stored objects do not fit the new schema.\n{failure.msg}"
        raise Failure(failure.reason, message, **failure.result) from None


def _misfits(affected: list[Manifest]) -> list[Finding]:
    try:
        # Few runs change a CRD that has objects, and the others should neither need jsonschema nor pay for it.
        from .stored_objects import misfits
    except ImportError:
        raise Failure("NotInstalled", f"Stored objects cannot be checked: {NO_JSONSCHEMA}; {INSTALL_IT}.") from None
    return [finding for crd in affected for finding in misfits(**crd)]
