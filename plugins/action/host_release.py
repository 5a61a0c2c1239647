"""Carry a release's files from the controller to the host, and only when the host needs them."""

from __future__ import annotations

import os
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        options = self._task.args
        try:
            if boolean(options.get("remote_src", True)) or options.get("state") == "absent":
                return self._module(options, task_vars)
            sources = [self._found(source) for source in options.get("sources") or []]
            forecast = self._forecast(options, task_vars)
            if self._task.check_mode or forecast.get("failed") or not forecast["changed"]:
                return forecast
            return self._module({**options, "sources": list(map(self._uploaded, sources))}, task_vars)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _module(self, options: dict[str, Any], task_vars: dict[str, Any] | None) -> dict[str, Any]:
        result: dict[str, Any] = self._execute_module("warmpool.k8s.host_release", options, task_vars=task_vars)
        return result

    def _forecast(self, options: dict[str, Any], task_vars: dict[str, Any] | None) -> dict[str, Any]:
        check_mode, self._task.check_mode = self._task.check_mode, True
        try:
            return self._module(options, task_vars)
        finally:
            self._task.check_mode = check_mode

    def _found(self, source: dict[str, Any]) -> dict[str, Any]:
        """The source with the controller's paths of the files that it needs."""
        found = {"checksum": source.get("checksum")}
        for key in ("src",) if source.get("checksum") else ("src", "checksum_src"):
            if source.get(key):
                try:
                    found[key] = self._find_needle("files", source[key])
                except AnsibleError:
                    hint = "Check the path." if key == "src" else "Put it there, or give the checksum itself."
                    raise AnsibleActionFail(f"{source[key]} is not on the controller. {hint}") from None
        return found

    def _uploaded(self, source: dict[str, Any]) -> dict[str, Any]:
        shell = self._connection._shell
        folder = shell.tmpdir or self._make_tmp_path()
        copies = {
            key: self._transfer_file(source[key], shell.join_path(folder, os.path.basename(source[key])))
            for key in ("src", "checksum_src")
            if key in source
        }
        self._fixup_perms2([folder, *copies.values()], execute=False)
        return {**source, **copies}
