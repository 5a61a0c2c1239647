"""One entry of `controllers`, checked."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, NamedTuple

from ..common.errors import Failure, refuse_errors
from ..common.model import ArgSpec, Finding, Manifest
from ..common.options import parse_options
from ..common.text import listed
from ..kinds.installation import ControllerChart
from ..kinds.rules.names import DNS_LABEL
from ..kinds.systems import CHARTS, SYSTEMS

_OPTIONS: ArgSpec = {
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "version": {"type": "raw"},
    "chart": {"type": "str"},
    "values": {"type": "raw"},
    "release": {"type": "str"},
    "namespace": {"type": "str"},
}
_EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][-+.\w]+)?", re.ASCII)


class ChartRequest(NamedTuple):
    """None stands for an option that was left out."""

    system: str
    state: str
    version: str | None
    chart: str | None
    values: Manifest | None
    release: str | None
    namespace: str | None

    @property
    def rules(self) -> ControllerChart:
        return CHARTS[self.system]


def parse_request(system: str, entry: Any) -> ChartRequest:
    if system not in CHARTS:
        hint = " It has no chart: set it up with its own installer." if system in SYSTEMS else ""
        raise Failure("Invalid", f'The controllers can be {listed(CHARTS)}, not "{system}".{hint}')
    if not isinstance(entry, (dict, type(None))):
        raise Failure("Invalid", f"The controller {system} must be a mapping. For its defaults, write {system}: {{}}")
    given = parse_options(_OPTIONS, entry or {}, f"The options of the controller {system} are")
    options: Manifest = {name: None if given.get(name) == "" else given.get(name) for name in _OPTIONS}
    problems = [*DNS_LABEL.check(options["release"], "release"), *DNS_LABEL.check(options["namespace"], "namespace")]
    if options["version"] is not None and not _EXACT_VERSION.fullmatch(str(options["version"])):
        problems.append(Finding("version", "must be one exact version", f'write it as in "{CHARTS[system].version}"'))
    if not isinstance(options["values"], (dict, type(None))):
        problems.append(Finding("values", "must be a mapping", "for a file's content, add | from_yaml"))
    refuse_errors(located(system, problem) for problem in problems)
    return ChartRequest(system, **{**options, "version": options["version"] and options["version"].removeprefix("v")})


def located(system: str, finding: Finding) -> Finding:
    return replace(finding, object=f"The controller {system}")
