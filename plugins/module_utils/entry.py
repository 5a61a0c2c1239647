"""The edge between Ansible and a module's logic, the same in the controller and in a shipped module."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .cluster.auth import connect
from .cluster.client import Client
from .errors import Failure
from .model import ArgSpec, Params, Result
from .options import CONNECTION
from .redact import Redactor, without_url_secrets
from .text import counted, did_you_mean

#: JSON has no cycles, yet at Python's default the search for them takes a third of the time of a large list.
COLLECTION_THRESHOLD = 200_000


def _say_nothing(line: str) -> None:
    """A shipped module has no way to print while it runs."""


class Task:
    """One run of one module."""

    def __init__(
        self,
        params: Params,
        *,
        check_mode: bool = False,
        diff: bool = False,
        environ: Mapping[str, str] = os.environ,
        display: Callable[[str], None] = _say_nothing,
    ) -> None:
        self.params = params
        self.check_mode = check_mode
        self.diff = diff
        #: Values added here are masked in every message of the result and of the progress.
        self.secrets = Redactor()
        self.warnings: list[str] = []
        self._environ = environ
        self._display = display
        self._client: Client | None = None

    @property
    def client(self) -> Client:
        if self._client is None:
            self._client = Client(connect(self.params, self._environ, self.secrets), self.warn)
        return self._client

    @property
    def namespace(self) -> str:
        return str(self.params.get("namespace") or self.client.default_namespace)

    def progress(self, line: str) -> None:
        self._display(self.secrets.text(line))

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    @contextmanager
    def running(self) -> Iterator[None]:
        thresholds = gc.get_threshold()
        gc.set_threshold(COLLECTION_THRESHOLD)
        try:
            yield
        finally:
            gc.set_threshold(*thresholds)
            if self._client:
                self._client.close()


@dataclass(frozen=True)
class ClusterModule:
    """A module's options, and its logic as a plain function that returns a result or raises a Failure."""

    options: ArgSpec
    run: Callable[[Task], Result]
    #: Such as mutually_exclusive or required_one_of.
    constraints: Mapping[str, Any] = field(default_factory=dict)

    @property
    def argument_spec(self) -> ArgSpec:
        return {**CONNECTION, **self.options}

    def parse(self, args: Params) -> Params:
        return parse_options(self.argument_spec, args, "The task's options are", **self.constraints)

    def execute(self, task: Task) -> Result:
        try:
            with task.running():
                result = {"changed": False, **self.run(task)}
        except Failure as failure:
            result = failure.as_result()
        if task.warnings:
            result["warnings"] = task.warnings
        return task.secrets.messages(result)

    def main(self) -> None:
        module = _DiscreetModule(argument_spec=self.argument_spec, supports_check_mode=True, **self.constraints)
        result = self.execute(Task(module.params, check_mode=module.check_mode, diff=module._diff))
        for warning in result.pop("warnings", ()):
            module.warn(warning)
        # Ansible would echo the options, and no_log cannot single out a token inside a kubeconfig or a manifest.
        result["invocation"] = {}
        if result.pop("failed", False):
            module.fail_json(**result)
        module.exit_json(**result)


class _DiscreetModule(AnsibleModule):
    def _log_invocation(self) -> None:
        """Keep the options out of the host's syslog, for the same reason as out of the result."""


def parse_options(spec: ArgSpec, args: Params, subject: str, **constraints: Any) -> Params:
    """`args` with types and defaults applied. `subject` starts the message if they are wrong."""
    outcome = ArgumentSpecValidator(spec, **constraints).validate(dict(args))
    if not outcome.error_messages:
        return dict(outcome.validated_parameters)
    known = [name for option, rules in spec.items() for name in (option, *rules.get("aliases", ()))]
    unknown = [name for name in args if name not in known]
    problems = [f"{name}: unknown option; {did_you_mean(str(name), known) or 'remove it'}" for name in unknown]
    problems += [text for text in outcome.error_messages if not (unknown and "Supported parameters include" in text)]
    # Ansible reads an address with "=" in it as a mapping, and then quotes its key.
    problems = list(map(without_url_secrets, problems))
    raise Failure("Invalid", "\n  ".join([f"{subject} invalid ({counted(len(problems), 'problem')}):", *problems]))
