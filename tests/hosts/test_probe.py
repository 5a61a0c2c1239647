"""The module `probe` against a real kubelet and containerd."""

import pytest
from ansible_collections.warmpool.k8s.tests.hosts import kubelet
from ansible_collections.warmpool.k8s.tests.support.lab_fixtures import bundled_crds
from ansible_collections.warmpool.k8s.tests.support.running import Runner

#: All three run runc.
HANDLERS = ("runc", "runsc-impostor", "kata-impostor")


def dataset_on_folder(lab, name, folder):
    """A Dataset, and the claim that Fluid would make for it, on a plain folder of the host."""
    metadata = {"name": name, "namespace": "default"}
    lab.api.create({"apiVersion": "data.fluid.io/v1alpha1", "kind": "Dataset", "metadata": metadata, "spec": {}})
    size, access = {"storage": "1Gi"}, {"accessModes": ["ReadOnlyMany"], "storageClassName": "fluid"}
    volume = {**access, "capacity": size, "hostPath": {"path": folder}}
    claim = {**access, "resources": {"requests": size}, "volumeName": f"default-{name}"}
    lab.api.create(
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": f"default-{name}"}, "spec": volume}
    )
    metadata["annotations"] = {"CreatedBy": "fluid"}
    lab.api.create({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": claim})
    return {"kind": "Dataset", "name": name}


@pytest.mark.slow
def test_a_probe_passes_only_on_what_its_pod_saw(new_host, tmp_path):
    host = new_host(cgroup_v2=False)
    with kubelet.KubeletLab(tmp_path, crds=bundled_crds("fluid")) as lab:
        kubelet.join(host, lab, HANDLERS)
        restricted = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
        lab.api.patch("v1", "Namespace", "default", patch=restricted)
        for name in HANDLERS:
            lab.api.create(
                {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": name}, "handler": name}
            )
        host.run("mkdir /srv/empty")
        host.write("'/srv/models/a model/weights'", "12345")
        host.write("/srv/private/key", "12345", "600")
        targets = [{"kind": "RuntimeClass", "name": name} for name in HANDLERS]
        targets += [dataset_on_folder(lab, name, f"/srv/{name}") for name in ("models", "empty", "private")]

        result = Runner(lab.kubeconfig).fails("probe", targets=targets, namespace="default", image=kubelet.IMAGE)

        rows = {row["name"]: row for row in result["resources"]}
        assert {name: (row["passed"], [cause["reason"] for cause in row["causes"]]) for name, row in rows.items()} == {
            "runc": (True, []),
            "runsc-impostor": (False, ["WrongSandbox"]),
            "kata-impostor": (False, ["WrongSandbox"]),
            "models": (True, []),
            "empty": (False, ["NoFile"]),
            "private": (False, ["ReadFailed"]),
        }
        assert f"the node's own kernel {host.run('uname -r')}" in str(rows["runc"]["evidence"])
        assert "read 5 bytes of a model/weights" in str(rows["models"]["evidence"])
        assert lab.api.list("v1", "Pod") == []
        assert host.run("ctr --namespace k8s.io tasks list --quiet") == ""
