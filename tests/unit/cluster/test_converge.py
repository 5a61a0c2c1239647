import pytest
from ansible_collections.warmpool.k8s.plugins.module_utils.common.manifests import merge, merge_patch
from ansible_collections.warmpool.k8s.plugins.module_utils.reconcile.managed_fields import is_applied
from hypothesis import given, settings
from hypothesis import strategies as st

KEYS = st.sampled_from("abc")
VALUES = st.recursive(st.integers(0, 2) | st.booleans() | st.lists(KEYS), lambda inner: st.dictionaries(KEYS, inner))
SPECS = st.dictionaries(KEYS, VALUES)


@settings(derandomize=True, database=None, deadline=None)
@given(SPECS, SPECS)
def test_a_merge_patch_turns_before_into_after_and_names_the_version(old, new):
    before, after = ({"metadata": {"resourceVersion": "7"}, "spec": spec} for spec in (old, new))
    patch = merge_patch(before, after)
    assert merge(before, patch) == after
    assert patch["metadata"] == {"resourceVersion": "7"}


def live(spec, owned=None):
    fields = [{"manager": "warmpool", "operation": "Apply", "fieldsV1": {"f:spec": owned}}] if owned else []
    return {"metadata": {"name": "x", "uid": "1", "managedFields": fields}, "spec": spec}


@pytest.mark.parametrize(
    ("wanted", "stored", "surely"),
    [
        ({"a": 1}, live({"a": 1, "default": 2}, {"f:a": {}}), True),
        ({"a": 1}, live({"a": 1}), True),
        ({"a": 1}, live({"a": True}), False),
        ({"a": 1}, live({"a": 1, "b": 2}, {"f:a": {}, "f:b": {}}), False),
        ({"atomic": {"a": 1}}, live({"atomic": {"a": 1, "b": 2}}, {"f:atomic": {}}), False),
        ({"a": 1}, live({"a": 1, "perhaps_atomic": 2}), False),
        ({"l": [{"n": 1}]}, live({"l": [{"n": 1}]}, {"f:l": {'k:{"n":1}': {".": {}, "f:n": {}}}}), True),
        ({"l": [{"n": 1}]}, live({"l": [{"n": 1, "v": 2}]}, {"f:l": {}}), False),
    ],
)
def test_an_apply_is_skipped_only_when_it_surely_changes_nothing(wanted, stored, surely):
    assert is_applied({"metadata": {"name": "x"}, "spec": wanted}, stored) == surely
