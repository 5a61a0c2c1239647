import pytest
from ansible_collections.warmpool.k8s.plugins.module_utils.crds import mark
from ansible_collections.warmpool.k8s.plugins.plugin_utils import bundled


def kinds(crds):
    return [crd["spec"]["names"]["kind"] for crd in crds]


def test_components_hold_their_kinds():
    assert kinds(bundled.crds("substrate")) == ["WorkerPool", "SandboxConfig"]
    assert kinds(bundled.crds("nvidia")) == ["ComputeDomain", "ComputeDomainClique"]
    engines = ["Alluxio", "GooseFS", "Jindo", "JuiceFS", "EFC", "Vineyard", "Thin", "Cache"]
    others = {"Dataset", "ThinRuntimeProfile", "CacheRuntimeClass", "AdvancedStatefulSet"}
    others |= {"DataLoad", "DataBackup", "DataMigrate", "DataProcess"}
    assert set(kinds(bundled.crds("fluid"))) == {f"{engine}Runtime" for engine in engines} | others


@pytest.mark.parametrize(("name", "api_version"), [("baseline", "ate.dev/v1alpha1"), ("v1", "ate.dev/v1")])
def test_the_api_version_chooses_the_substrate_set(name, api_version):
    assert bundled.crd_for(api_version, "WorkerPool") == bundled.crds("substrate", name)[0]


def test_other_kinds_have_no_crd():
    assert bundled.crd_for("ate.dev/v2", "WorkerPool") is None
    assert bundled.crd_for("v1", "Pod") is None


def test_editing_a_result_changes_neither_its_other_fields_nor_the_next_result():
    def spec_fields(crd):
        return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]

    fields = spec_fields(bundled.crd_for("data.fluid.io/v1alpha1", "AlluxioRuntime"))
    fields["master"].clear()
    assert fields["worker"]
    assert spec_fields(bundled.crd_for("data.fluid.io/v1alpha1", "AlluxioRuntime"))["master"]


def test_every_crd_is_marked_until_its_schema_is_replaced():
    for crd in bundled.all_crds():
        assert mark.is_bundled(crd)
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] = "Someone else's."
        assert not mark.is_bundled(crd)


def test_a_mark_written_by_the_first_release_is_still_recognised():
    digest = "sha256:0e3fc59c3f0480e1c4764f78e470386d000e0f2f73cfcc01e34691c93c8ac703"
    version = {"name": "v1", "served": True, "schema": {"openAPIV3Schema": {"type": "object", "description": "\xe9"}}}
    stored = {"metadata": {"annotations": {"warmpool.k8s/bundled-schema": digest}}, "spec": {"versions": [version]}}
    assert mark.is_bundled(stored)
