import pytest
from ansible_collections.warmpool.k8s.plugins.module_utils.common.errors import Failure, refuse_errors
from ansible_collections.warmpool.k8s.plugins.module_utils.common.model import WARNING, Finding


def test_a_failure_without_causes_is_its_own():
    (cause,) = Failure("Timeout", "It took too long.", causes=[]).as_result()["causes"]

    assert cause == {"reason": "Timeout", "object": "", "count": 1, "message": "It took too long.", "hint": ""}


def test_errors_that_are_alike_share_a_cause():
    findings = [Finding("spec.replicas", "is negative", "use 0", object=name) for name in ("Pool a", "Pool b")]
    findings += [Finding("", "is old", severity=WARNING), Finding("", "is mounted", reason="InUse", object="Dataset c")]

    with pytest.raises(Failure) as refusal:
        refuse_errors(findings)

    assert [tuple(cause.values()) for cause in refusal.value.as_result()["causes"]] == [
        ("Invalid", "Pool a", 2, "spec.replicas: is negative", "use 0"),
        ("InUse", "Dataset c", 1, "is mounted", ""),
    ]
