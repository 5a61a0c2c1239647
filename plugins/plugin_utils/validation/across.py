"""Checks that need more than one document."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...module_utils.common.model import ERROR, WARNING, Finding, Manifest, Ref
from ...module_utils.common.text import did_you_mean
from ...module_utils.common.values import dig
from ...module_utils.kinds.fluid.checks import check_pair
from ...module_utils.kinds.fluid.engines import ENGINES, Engine, engine_serving
from ...module_utils.kinds.fluid.engines import GROUP as FLUID_GROUP
from ...module_utils.kinds.rules.fields import child, mapping, path_of
from ...module_utils.kinds.substrate import configs, pool_spec
from ...module_utils.kinds.substrate.apis import SANDBOX_CONFIG, WORKER_POOL
from ..loading.document import Document, Steps

#: Fields that name a cluster-wide object of their own group, and that object's kind.
_REFERENCES: dict[str, tuple[str, list[Steps]]] = {
    WORKER_POOL.kind: (SANDBOX_CONFIG.kind, [("sandboxConfigName",), ("sandboxClasses", 0, "configRef", "name")]),
    **{it.kind: (it.template.api.kind, [(it.template.field,)]) for it in ENGINES.values() if it.template},
}
#: Guesses cost time in the number of names, for each name that is missing.
_MOST_NAMES_TO_GUESS_FROM = 200


class Identity(NamedTuple):
    group: str
    kind: str
    namespace: str | None
    name: str

    @classmethod
    def of(cls, document: Document, namespaced: bool, default_namespace: str) -> Identity | None:
        name, namespace = (mapping(document.manifest.get("metadata")).get(key) for key in ("name", "namespace"))
        scope = str(namespace or default_namespace) if namespaced else None
        return cls(document.group, document.manifest["kind"], scope, name) if name and isinstance(name, str) else None


DUPLICATE = "Duplicate"
Found = Iterator[tuple[Document, Finding]]


class Across:
    def __init__(self, objects: Sequence[tuple[Identity, Document]], stored: Sequence[Manifest] | None = None) -> None:
        """`stored` holds the cluster's objects of the kinds that others refer to, if a cluster was asked."""
        self._objects = objects
        self._first = dict(reversed(objects))
        self._asked = stored is not None
        self._all = {Identity(obj["apiVersion"].rpartition("/")[0], *Ref.of(obj)): obj for obj in stored or ()}
        self._all |= {identity: document.manifest for identity, document in self._first.items()}
        self._names: dict[tuple[object, ...], list[str]] = {}
        for identity in self._all:
            self._names.setdefault(identity[:3], []).append(identity.name)

    def check(self) -> Found:
        runtimes: dict[tuple[str | None, str], Document] = {}
        defaults: dict[str, Document] = {}
        for identity, document in self._objects:
            if self._first[identity] is not document:
                message = f"this is a duplicate of the {identity.kind} {_place(self._first[identity])}"
                yield (
                    document,
                    Finding("metadata.name", message, "keep one of the two, or rename one", reason=DUPLICATE),
                )
            elif identity.group == SANDBOX_CONFIG.group and identity.kind == SANDBOX_CONFIG.kind:
                yield from _check_default(document, defaults)
            elif identity.group in (WORKER_POOL.group, FLUID_GROUP):
                yield from self._check_reference(identity, document)
                if engine := engine_serving(identity.group, identity.kind):
                    yield from self._check_runtime(identity, engine, runtimes.setdefault(identity[2:], document))

    def _check_runtime(self, identity: Identity, engine: Engine, first: Document) -> Found:
        runtime, dataset = self._first[identity], identity._replace(kind="Dataset")
        if first is not runtime:
            message = f"the {first.manifest['kind']} {_place(first)} has this name too, and a Dataset binds one Runtime"
            yield runtime, Finding("metadata.name", message, "keep one, or give each a Dataset of its own name")
        elif dataset in self._first:
            yield from ((self._first[dataset], finding) for finding in check_pair(self._all[dataset], engine))
        elif dataset not in self._all:
            yield runtime, self._missing("metadata.name", dataset, "a Runtime starts only beside a Dataset of its name")

    def _check_reference(self, identity: Identity, document: Document) -> Found:
        kind, fields = _REFERENCES.get(identity.kind, ("", []))
        for field in fields:
            name = dig(document.manifest, "spec", *field)
            if not (name and isinstance(name, str)):
                continue
            path, target = path_of(("spec", *field)), Identity(identity.group, kind, None, name)
            if target in self._all and kind == SANDBOX_CONFIG.kind:
                yield from self._check_class(document, path, target)
            # Input with no object of that kind at all plainly leaves them to whoever installs the controller.
            elif target not in self._all and (self._asked or target[:3] in self._names):
                yield document, self._missing(path, target, f"the {identity.kind} cannot work without it")

    def _check_class(self, pool: Document, path: str, config: Identity) -> Found:
        ours, theirs = pool_spec.sandbox_class(pool.manifest), configs.config_class(self._all[config])
        if ours != theirs:
            sure = config in self._first and _class_is_sure(pool) and _class_is_sure(self._first[config])
            message = f'the pool\'s class is {ours}, and SandboxConfig "{config.name}" is for {theirs}'
            hint = f"name a config for {ours}, or change the class"
            yield pool, Finding(path, message, hint, ERROR if sure else WARNING)

    def _missing(self, path: str, target: Identity, consequence: str) -> Finding:
        names = self._names.get(target[:3], [])
        guess = did_you_mean(target.name, names) if len(names) <= _MOST_NAMES_TO_GUESS_FROM else ""
        where = "in neither the input nor the cluster" if self._asked else "not in the input"
        hint = guess or ("add it" if self._asked else "add it, unless the cluster has it already")
        return Finding(path, f"{Ref(*target[1:])} is {where}, and {consequence}", hint, WARNING)


def _check_default(config: Document, defaults: dict[str, Document]) -> Found:
    sandbox_class = configs.config_class(config.manifest)
    if configs.is_default(config.manifest) and (first := defaults.setdefault(sandbox_class, config)) is not config:
        by_field = dig(config.manifest, "spec", "default") is True
        path = "spec.default" if by_field else child("metadata.annotations", configs.DEFAULT_ANNOTATION)
        effect = "no actor can start" if by_field else "whichever is created last wins"
        message = f"{Ref.of(first.manifest)} {_place(first)} is the default for {sandbox_class} too, so {effect}"
        sure = by_field and _class_is_sure(config) and _class_is_sure(first)
        yield config, Finding(path, message, "make only one of them the default", ERROR if sure else WARNING)


def _class_is_sure(document: Document) -> bool:
    """Options that give no class mean gvisor only for a new object."""
    stated = dig(document.manifest, "spec", "sandboxClass") is not None
    return stated or not document.partial or pool_spec.sandbox_class(document.manifest) != pool_spec.GVISOR


def _place(document: Document) -> str:
    index, file, line = document.origin
    return f"at {file}:{line}" if file else f"at index {index}"
