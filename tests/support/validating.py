"""Offline validation without Ansible around it, and small good manifests to spoil."""

from ...plugins.plugin_utils.loading.reader import Reader
from ...plugins.plugin_utils.validation.run import validate

IMAGE = "registry.example.com/worker:v1"
LIMITS = {"cpu": 1, "memory": "1Gi"}
ASSET = {"url": "gs://assets/file", "sha256": "0" * 64}


def validated(definitions=(), crds=None, **options):
    """The result that the task `validate` would give."""
    manifests, given = Reader(), Reader()
    manifests.add_definitions(definitions if isinstance(definitions, (dict, str)) else list(definitions))
    for item in crds or ():
        given.add_definitions(item) if isinstance(item, dict) else given.add_paths(str(item))
    return validate(options, manifests, given if crds else None).result()


def said(result, severity=None):
    """Each finding as one line of text."""
    findings = [item for item in result["findings"] if severity in (None, item["severity"])]
    return [f"{item['path']}: {item['message']}; {item['hint']}" for item in findings]


def manifest(api_version, kind, name, spec, **metadata):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def pool(name="p", **spec):
    return manifest("ate.dev/v1alpha1", "WorkerPool", name, {"replicas": 1, "ateomImage": IMAGE, **spec})


def v1_pool(name="p", **spec):
    required = {"replicas": 1, "workerImage": IMAGE, "sandboxClasses": [{"name": "gvisor"}]}
    required["template"] = {"resources": {"limits": LIMITS}}
    return manifest("ate.dev/v1", "WorkerPool", name, required | spec)


def config(name="c", **spec):
    required = {"pauseImage": f"pause@sha256:{'0' * 64}", "assets": {"amd64": {"gvisor": ASSET}}}
    return manifest("ate.dev/v1alpha1", "SandboxConfig", name, required | spec)


def v1_config(name="c", annotations=None, **spec):
    required = {"defaultVersion": "one", "versions": [{"name": "one", "assets": {"amd64": {"gvisor": ASSET}}}]}
    return manifest("ate.dev/v1", "SandboxConfig", name, required | spec, annotations=annotations or {})


def fluid(kind, name="d", **spec):
    return manifest("data.fluid.io/v1alpha1", kind, name, spec)


def domain(template, name="d"):
    spec = {"numNodes": 0, "channel": {"resourceClaimTemplate": {"name": template}}}
    return manifest("resource.nvidia.com/v1beta1", "ComputeDomain", name, spec)


def autoscaler(name="p", kind="WorkerPool", api_version="ate.dev/v1alpha1"):
    spec = {"scaleTargetRef": {"apiVersion": api_version, "kind": kind, "name": name}, "maxReplicas": 9}
    return manifest("autoscaling/v2", "HorizontalPodAutoscaler", name, spec)


def secret(name="keys", **values):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values}


def encrypted_dataset(secret_name="keys", key="token"):
    option = {"name": "token", "valueFrom": {"secretKeyRef": {"name": secret_name, "key": key}}}
    return fluid("Dataset", mounts=[{"name": "a", "mountPoint": "s3://bucket/a", "encryptOptions": [option]}])


def widget(spec, name="w"):
    return manifest("example.com/v1", "Widget", name, spec)


def widget_crd(spec_schema, group="example.com"):
    schema = {"type": "object", "properties": {"spec": {"type": "object", **spec_schema}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": "Widget", "plural": "widgets"}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}", spec)
