"""Finds variables that were probably meant to be ours, such as `warmpool_pool` for `warmpool_pools`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from ...module_utils.common.text import listed
from . import described
from .variables import Variables

#: A name whose last word is this long may be two edits away. Others only one: `cluster_url` is not `cluster_uid`.
_LONG_WORD = 8
_SYNONYMS = {"warmpool_workerpools": "warmpool_pools"}


class NearMiss(NamedTuple):
    given: str
    meant: str

    @property
    def warning(self) -> str:
        return (
            f"The variable {self.given} is set and {self.meant} is not; did you mean {self.meant}? Until it is "
            f"renamed, or {self.meant} is set too, nothing is deleted or disrupted."
        )


def near_misses(variables: Variables) -> list[NearMiss]:
    ours = _synonyms().keys() | described.playbook_variables()["results"].keys()
    found = []
    for name in variables.raw:
        meant = None if name in ours or name.startswith(("ansible_", "_")) else _closest(name)
        if meant and not any(_is_set(variables, same) for same in _synonyms()[meant]) and not _is_used(variables, name):
            found.append(NearMiss(str(name), meant))
    return found


def reason_to_refuse(found: list[NearMiss]) -> str:
    return listed(f"{miss.given} may be a misspelling of {miss.meant}" for miss in found)


def read_our_names() -> None:
    """Called before Ansible forks, so that no task has to read the roles' files again."""
    _spellings()


@cache
def _role_variables() -> dict[str, described.RoleVariable]:
    return {variable.name: variable for name in described.role_names() for variable in described.role(name).variables}


@cache
def _synonyms() -> dict[str, set[str]]:
    """Each of our inputs, with all names that set it: a role's variable, and the one that it falls back to."""
    names = {name: {name} for name in (*described.playbook_variables()["inputs"], *_role_variables())}
    for name, variable in _role_variables().items():
        if variable.fallback:
            names[name].add(variable.fallback)
            names.setdefault(variable.fallback, {variable.fallback}).add(name)
    return names


@cache
def _spellings() -> list[tuple[str, int, str]]:
    """What to compare with, how many edits away a near miss may be, and the name that was meant."""
    wrong_prefix = {
        variable.name.replace("workloads_", "warmpool_", 1): variable.name
        for variable in described.role("workloads").variables
    }
    spellings = {**wrong_prefix, **_SYNONYMS, **{name: name for name in _synonyms()}}
    return [
        (_letters(spelling), 2 if len(spelling.rpartition("_")[2]) >= _LONG_WORD else 1, meant)
        for spelling, meant in spellings.items()
    ]


def _letters(name: str) -> str:
    return re.sub(r"[-_]", "", name.lower())


def _closest(name: str) -> str | None:
    letters = _letters(name)
    candidates = [item for item in _spellings() if abs(len(item[0]) - len(letters)) <= item[1]]
    for edits in range(3):
        for spelling, most, meant in candidates:
            if edits <= most and _within(letters, spelling, edits):
                return meant
    return None


def _within(one: str, other: str, edits: int) -> bool:
    """Whether that many letters added, dropped, changed or swapped make the two equal."""
    if one == other or edits == 0:
        return one == other
    while one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:]), (one[1::-1] + one[2:], other)]
    return any(_within(*rest, edits - 1) for rest in rests)


def _is_set(variables: Variables, name: str) -> bool:
    if name not in variables.raw:
        return False
    variable = _role_variables().get(name)
    is_default = variable is not None and variables.raw[name] == variable.role_default
    return not is_default or name in variables.of_host(variables.host).raw


def _is_used(variables: Variables, name: str) -> bool:
    """A variable that a template in one of ours reads is the user's own."""
    word, seen = re.compile(rf"\{{[{{%].*\b{re.escape(name)}\b", re.DOTALL), set[int]()
    return any(word.search(text) for ours in _synonyms() for text in _texts(variables.raw.get(ours), seen))


def _texts(value: Any, seen: set[int]) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)) and id(value) not in seen:
        seen.add(id(value))
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item, seen)
