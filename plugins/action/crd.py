"""Gather the CRDs on the controller, and check stored objects there, where the validator is."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..module_utils.common.errors import SHOWN_FINDINGS, Failure, refuse_errors
from ..module_utils.common.model import WARNING, Finding, Manifest, Params, Result
from ..module_utils.tasks.crd import UNCHECKED
from ..modules.crd import MODULE
from ..plugin_utils import crd_input, upstream
from ..plugin_utils.action import ClusterAction
from ..plugin_utils.sources import load_documents
from ..plugin_utils.validation.batch import INSTALL_IT, NO_JSONSCHEMA

#: Options that have done their work before the module runs. The base URL can hold a login.
_CONTROLLER_OPTIONS = ("components", "source", "src", "substrate_set", "base_url", "pins")


class ActionModule(ClusterAction):
    module = MODULE

    def perform(self, params: Params) -> Result:
        request = {**params, **dict.fromkeys(_CONTROLLER_OPTIONS), "definitions": self._wanted(params)}
        unchecked = {**request, "stored_objects_checked": False}
        first = self._rehearse(unchecked) if self._task.async_val else self.dispatch(unchecked)
        if first.get("failure", {}).get("reason") != UNCHECKED:
            return self.dispatch(unchecked) if self._task.async_val else first

        findings = _misfits(first["affected"])
        if params["force"]:
            findings = [replace(finding, severity=WARNING, hint="") for finding in findings]
        _refuse(findings)
        result = self.dispatch({**request, "stored_objects_checked": True})
        if findings:
            result["findings"] = [finding.as_result() for finding in findings]
            warnings = [f"{finding.object}: {finding}" for finding in findings[:SHOWN_FINDINGS]]
            result["warnings"] = [*result.get("warnings", ()), *warnings]
        return result

    def _rehearse(self, params: Params) -> Result:
        """A background job cannot hand its objects back to us, so a dry run in the foreground goes first."""
        settings = self._task.async_val, self._task.check_mode
        self._task.async_val, self._task.check_mode = 0, True
        try:
            return self._ship(params)
        finally:
            self._task.async_val, self._task.check_mode = settings

    def _wanted(self, params: Params) -> list[Manifest]:
        crd_input.refuse_unused_options(params)
        if params["source"] == "upstream":
            files = upstream.files(params["components"], params["pins"] or (), params["base_url"])
            with TemporaryDirectory() as folder:
                upstream.download(files, Path(folder))
                return crd_input.among(load_documents(self, {"src": folder})) if files else []
        if params["src"] is None and params["definitions"] is None:
            return crd_input.bundled_candidates(params["components"], params["substrate_set"])
        return crd_input.among(load_documents(self, params), params["components"])


def _refuse(findings: list[Finding]) -> None:
    try:
        refuse_errors(findings)
    except Failure as failure:
        message = f"No CRD was changed, because stored objects do not fit the new schema.\n{failure.msg}"
        raise Failure(failure.reason, message, **failure.result) from None


def _misfits(affected: list[Manifest]) -> list[Finding]:
    try:
        # Few runs change a CRD that has objects, and the others should neither need jsonschema nor pay for it.
        from ..plugin_utils.stored_objects import misfits
    except ImportError:
        raise Failure("NotInstalled", f"Stored objects cannot be checked: {NO_JSONSCHEMA}; {INSTALL_IT}.") from None
    return [finding for crd in affected for finding in misfits(**crd)]
