"""The properties of an export, to be proven on any lab."""

from ...plugins.module_utils.kinds.registry import kind_named
from ..lab.api import identity
from .random_objects import RandomObjects


def as_options(variables):
    return {name.removeprefix("warmpool_"): entries for name, entries in variables.items()}


def random_substrate_objects(lab, seed, namespace, pools):
    """Pools and SandboxConfigs in whichever generation the lab serves."""
    objects, make = [], RandomObjects(seed, namespace)
    for plural, maker, count in (("sandboxconfigs", make.config, 2), ("workerpools", make.pool, pools)):
        if crd := lab.api.find("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.ate.dev"):
            version = next(item for item in crd["spec"]["versions"] if item["storage"])
            fields = version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
            made = (maker(f"{namespace}-{number}", fields) for number in range(count))
            objects += [{**obj, "apiVersion": f"ate.dev/{version['name']}"} for obj in made]
    return objects


def prove_export(run, lab, namespace, first, second):
    """`first` and `second` are two forms of the same objects, which no controller may touch."""
    lab.fault(namespace, "paused")
    try:
        first_export, first_stored = _store_and_export(run, lab, namespace, first)
        for exact in EXACT:
            assert not run("apply", **first_export, **exact)["changed"]

        _delete(lab, first)
        _store_and_export(run, lab, namespace, second)
        if len(EXACT) > 1:
            run("apply", **first_export, exact=True, on_immutable="recreate")  # Any edit to the second export.
            assert [spec for spec, *_ in _meanings(lab, first)] == [spec for spec, *_ in first_stored]

        _delete(lab, second)
        run("apply", **first_export)
        assert _meanings(lab, first) == first_stored
    finally:
        _delete(lab, first)


EXACT = [{}]


def _store_and_export(run, lab, namespace, objects):
    for obj in objects:
        lab.api.create(obj)
    result = run("export", namespaces=[namespace])
    names = {obj["metadata"]["name"] for obj in objects}  # The lab may have SandboxConfigs of other tests.
    lists = {
        option: [entry for entry in entries if entry["name"] in names]
        for option, entries in as_options(result["variables"]).items()
    }
    assert (sum(map(len, lists.values())), result["findings"]) == (len(objects), [])
    return lists, _meanings(lab, objects)


def _delete(lab, objects):
    for obj in objects:
        lab.api.delete(*identity(obj))


def _meanings(lab, objects):
    """For each object as it is stored: its spec in a form that ignores spelling, its labels and its annotations."""
    stored = [lab.api.get(*identity(obj)) for obj in objects]
    specs = [kind_named(obj["kind"]).comparable(obj)["spec"] for obj in stored]
    return [
        (
            {key: value for key, value in spec.items() if value is not False},
            *map(obj["metadata"].get, ("labels", "annotations")),
        )
        for spec, obj in zip(specs, stored)
    ]
