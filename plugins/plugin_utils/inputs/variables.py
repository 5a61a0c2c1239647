"""Evaluates a host's variables, so that an undefined one inside a value is an error and a blank one is unset."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ansible import template
from ansible.errors import AnsibleError
from jinja2 import Environment, UndefinedError
from jinja2.nodes import Name

from ...module_utils.common.errors import Failure

_REFERENCE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
#: ansible-core 2.16 puts the whole value, which may hold a secret, in front of this.
_UNDEFINED = re.compile(r"'\w+' is undefined|'[^']+' has no attribute '[^']+'")
_FUNCTIONS = {"dict", "lookup", "now", "omit", "q", "query", "range"}
_OMITTED = object()


class _Unusable(Exception):
    """A template failed. `path` grows on the way out of the value."""

    path = ""


class Variables:
    """Ansible's `default` filter cannot tell an unset variable from one that holds an undefined one. This can.

    It also hands Jinja only the strings that are templates, which makes a list of 5,000 pools cheap.
    """

    def __init__(self, templar: Any, raw: Mapping[str, Any], task: Any = None) -> None:
        self.raw = raw
        self._outer_templar = templar
        self._task = task
        self._containers: dict[int, tuple[Any, Any]] = {}
        self._texts: dict[str, Any] = {}

    @cached_property
    def _templar(self) -> Any:
        return self._outer_templar.copy_with_new_env(available_variables=self.raw)

    @property
    def host(self) -> str:
        return str(self.raw["inventory_hostname"])

    def get(self, name: str) -> Any:
        """None if the variable is unset or blank. A blank extra variable, such as a survey answer, hides nothing."""
        value = _unless_blank(self._evaluate(name, self.raw.get(name)))
        return self.behind_extra_variable(name) if value is None else value

    def is_blank_text(self, name: str) -> bool:
        """Whether a variable that `get` takes as unset is text, other than a blank answer."""
        return not self.is_extra_variable(name) and isinstance(self._evaluate(name, self.raw.get(name)), str)

    def is_extra_variable(self, name: str) -> bool:
        return "hostvars" in self.raw and name in self.raw["hostvars"]._variable_manager.extra_vars

    def behind_extra_variable(self, name: str) -> Any:
        """The value that an extra variable of this name outranks, or None."""
        if not self.is_extra_variable(name) or "inventory_hostname" not in self.raw:
            return None
        # Ansible offers no view of a host without the extra variables, so this one is taken out for a moment.
        hostvars = self.raw["hostvars"]
        manager, host = hostvars._variable_manager, hostvars._inventory.get_host(self.host)
        extra = manager.extra_vars.pop(name)
        try:
            others = manager.get_vars(play=self._task and self._task.get_play(), host=host, task=self._task)
        finally:
            manager.extra_vars[name] = extra
        return _unless_blank(self._evaluate(name, others.get(name)))

    def of_host(self, name: str) -> Variables:
        """The variables of a host as `hostvars` has them, without the play's."""
        hostvars = self.raw["hostvars"]
        return Variables(self._outer_templar, {**hostvars.raw_get(name), "hostvars": hostvars})

    def with_defaults(self, defaults: Mapping[str, Any]) -> Variables:
        trust = getattr(template, "trust_as_template", str)  # From ansible-core 2.19, only marked text is evaluated.
        trusted = {name: trust(value) if isinstance(value, str) else value for name, value in defaults.items()}
        return Variables(self._outer_templar, {**trusted, **self.raw}, self._task)

    def _evaluate(self, name: str, raw: Any) -> Any:
        try:
            value = self._walk(raw, templates=True)
        except _Unusable as problem:
            raise Failure("Invalid", f"The variable {name}{problem.path} cannot be used: {problem}.") from None
        except RecursionError:
            raise Failure("Invalid", f"The variable {name} contains itself, or is nested too deeply.") from None
        return None if value is _OMITTED else value

    def _walk(self, value: Any, templates: bool) -> Any:
        """`templates` is false inside a template's result, which is never evaluated again."""
        if isinstance(value, str):
            if templates and "{" in value:
                return self._text(value)
            return _OMITTED if value.startswith("__omit_place_holder__") else value  # Before ansible-core 2.19.
        if isinstance(value, (dict, list, tuple)):
            # A YAML alias is walked once, however often it is used.
            if id(value) not in self._containers:
                self._containers[id(value)] = value, self._container(value, templates)
            return self._containers[id(value)][1]
        if value is None or isinstance(value, (int, float)) or not templates:
            return value
        return self._template(value)  # Such as an inline vault.

    def _container(self, container: Any, templates: bool) -> Any:
        is_mapping, walked = isinstance(container, dict), {}
        for key, item in container.items() if is_mapping else enumerate(container):
            try:
                value = self._walk(item, templates)
            except _Unusable as problem:
                problem.path = (f".{key}" if is_mapping else f"[{key}]") + problem.path
                raise
            if value is not _OMITTED:
                walked[key] = value
        return walked if is_mapping else list(walked.values())

    def _text(self, text: str) -> Any:
        if hasattr(text, "__UNSAFE__") or not self._templar.is_template(text):
            return text
        reference = _REFERENCE.fullmatch(text)
        if reference and isinstance(self.raw.get(reference[1]), (dict, list)):
            return self._walk(self.raw[reference[1]], templates=True)
        if "(" in text or "|" in text:  # A call or a filter may give another value each time.
            return self._template(text)
        if text not in self._texts:
            self._texts[text] = self._template(text)
        return self._texts[text]

    def _template(self, value: Any) -> Any:
        try:
            # Inside a mapping, `omit` removes the key on every ansible-core. Alone, it is an error from 2.19.
            return self._walk(self._templar.template({"value": value}), templates=False).get("value", _OMITTED)
        except (AnsibleError, UndefinedError) as error:
            undefined = _UNDEFINED.findall(str(error))
            if not undefined and "UndefinedMarker" in str(error):  # From ansible-core 2.19, `a + b` names neither.
                names = {node.name for node in Environment().parse(value).find_all(Name) if node.ctx == "load"}
                undefined = [f"'{name}' is undefined" for name in sorted(names - self.raw.keys() - _FUNCTIONS)]
            raise _Unusable(undefined[-1] if undefined else str(error).rstrip(".")) from None


def without_templates(value: Any, raw: Mapping[str, Any]) -> list[Any] | None:
    """The list that `value` is, or that a template of one name stands for, if nothing in it needs evaluating."""
    if isinstance(value, str) and (reference := _REFERENCE.fullmatch(value)) and template.is_trusted_as_template(value):
        value = raw.get(reference[1])
    return value if isinstance(value, list) and _is_plain(value, set()) else None


def _is_plain(value: Any, seen: set[int]) -> bool:
    if isinstance(value, str):
        return "{" not in value
    if not isinstance(value, (dict, list)):
        return value is None or isinstance(value, (int, float))
    if id(value) in seen:
        return True
    seen.add(id(value))
    return all(_is_plain(item, seen) for item in (value.values() if isinstance(value, dict) else value))


def _unless_blank(value: Any) -> Any:
    return None if isinstance(value, str) and not value.strip() else value
