"""A small CRD for tests to vary."""

NAME = "widgets.example.com"
SIZE = {"size": {"type": "integer"}}


def widget_crd(fields=SIZE, versions=("v1",), plural="widgets", kind="Widget", **spec_keywords):
    """The last of `versions` is the stored one. `spec_keywords` go into the schema of spec."""
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields, **spec_keywords}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"plural": plural, "kind": kind},
            "versions": [
                {"name": name, "served": True, "storage": name == versions[-1], "schema": {"openAPIV3Schema": schema}}
                for name in versions
            ],
        },
    }


def widget(name="a", **spec):
    metadata = {"name": name, "namespace": "default"}
    return {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": spec}
