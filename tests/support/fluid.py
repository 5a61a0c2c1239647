"""Fluid's objects for tests: the least that each engine needs, and a Dataset with its Runtime on a lab."""

API = "data.fluid.io/v1alpha1"
KINDS = {
    "alluxio": "AlluxioRuntime",
    "goosefs": "GooseFSRuntime",
    "jindo": "JindoRuntime",
    "juicefs": "JuiceFSRuntime",
    "efc": "EFCRuntime",
    "vineyard": "VineyardRuntime",
    "thin": "ThinRuntime",
    "cache": "CacheRuntime",
}
MEMORY = [{"mediumtype": "MEM", "path": "/dev/shm", "quota": "1024Mi"}]
PROFILE = {
    "apiVersion": API,
    "kind": "ThinRuntimeProfile",
    "metadata": {"name": "nfs"},
    "spec": {"fileSystemType": "nfs", "fuse": {"image": "registry.example.com/nfs", "imageTag": "1"}},
}
_TEMPLATE = {"template": {"spec": {"containers": [{"name": "main", "image": "registry.example.com/cache:1"}]}}}
RUNTIME_CLASS = {
    "apiVersion": API,
    "kind": "CacheRuntimeClass",
    "metadata": {"name": "generic"},
    "fileSystemType": "generic",
    "topology": dict.fromkeys(("master", "worker", "client"), _TEMPLATE),
}


def runtime_options(engine):
    if engine == "thin":
        return {"engine": engine, "profile": "nfs"}
    extra = {"runtime_class": "generic"} if engine == "cache" else {}
    return {"engine": engine, "replicas": 1, "tiers": MEMORY, **extra}


def dataset_options(engine):
    address = "juicefs:///" if engine == "juicefs" else "nfs://files.example.com/export"
    return {"mounts": [{"name": "files", "mount_point": address}], "placement": "Shared"}


def manifest(kind, spec, name="demo", namespace="ns"):
    return {"apiVersion": API, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec}


def consumer(name, namespace, claim="demo"):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
    spec = {"containers": [{"name": "app", "image": "registry.example.com/app:1"}], "volumes": volumes}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace}, "spec": spec}


def reasons(result):
    return [cause["reason"] for cause in result["readiness"]["causes"]]


class Pair:
    """The Dataset "demo" and its Runtime in one namespace. `fails=True` expects a failure."""

    def __init__(self, lab, run, namespace):
        self.lab, self.run, self.namespace = lab, run, namespace
        self.identity = {"name": "demo", "namespace": namespace}
        self.engine = None

    def create(self, engine, dataset=None, **runtime):
        self.engine = engine
        if engine in ("thin", "cache"):
            self.lab.api.apply(PROFILE if engine == "thin" else RUNTIME_CLASS)
        self.dataset(**{**dataset_options(engine), **(dataset or {})})
        return self.runtime(**{**runtime_options(engine), "wait": True, **runtime})

    def dataset(self, **options):
        return self.call("dataset", **options)

    def runtime(self, **options):
        return self.call("runtime", **{"engine": self.engine, **options})

    def call(self, module, fails=False, **options):
        return (self.run.fails if fails else self.run)(module, **{**self.identity, **options})

    def stored(self, kind=None):
        kind = kind or KINDS[self.engine]
        return self.lab.api.find("v1" if kind == "PersistentVolumeClaim" else API, kind, "demo", self.namespace)

    def uid(self, kind=None):
        return self.stored(kind)["metadata"]["uid"]

    def row(self):
        return self.call("runtime_info", engine=self.engine)["resources"][0]

    def stalled_by(self, reason):
        """The Runtime's cause with that reason, once it shows."""

        def cause():
            return next((item for item in self.row()["readiness"]["causes"] if item["reason"] == reason), None)

        return self.lab.eventually(cause, f"the cause {reason}")
