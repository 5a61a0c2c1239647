"""The status that Fluid writes, misleading parts included."""

from ..loop import with_condition, without_empty

_CONDITIONS = {"master": ("Master", "Master is"), "worker": ("Workers", "Workers are"), "fuse": ("Fuses", "Fuses are")}
_CACHE_STATES = ("cacheCapacity", "cacheHitRatio", "cacheThroughputRatio", "cached", "cachedPercentage")


def counts(workload):
    """(desired, current, ready)"""
    status = workload.get("status", {})
    if workload["kind"] == "DaemonSet":
        return tuple(status.get(key, 0) for key in ("desiredNumberScheduled", "currentNumberScheduled", "numberReady"))
    return workload["spec"]["replicas"], status.get("replicas", 0), status.get("readyReplicas", 0)


def can_bind(workloads):
    """Binding takes every master, but only one worker."""
    masters, _, ready_masters = counts(workloads["master"]) if "master" in workloads else (0, 0, 0)
    workers, _, ready_workers = counts(workloads["worker"]) if "worker" in workloads else (0, 0, 0)
    return ready_masters >= masters and ready_workers >= min(workers, 1)


def of_runtime(runtime, engine, workloads, bound):
    status = _nested(runtime, workloads) if engine.type == "cache" else _flat(runtime, engine, workloads, bound)
    return {**status, "setupDuration": "1s"} if bound else status


def _phase(desired, ready):
    if ready >= desired:
        return "Ready"
    return "PartialReady" if ready else "NotReady"


def _flat(runtime, engine, workloads, bound):
    conditions = runtime.get("status", {}).get("conditions", [])
    status = {"valueFile": f"{runtime['metadata']['name']}-{engine.type}-values", "cacheStates": _cache_states()}
    for role, (subject, phrase) in _CONDITIONS.items():
        reported = role in workloads and (bound or role != "fuse")
        desired, current, ready = counts(workloads[role]) if reported else (0, 0, 0)
        phase = "Ready" if role == "fuse" else _phase(desired, ready)  # Fuse says Ready even at 0 of 1.
        status[f"{role}Phase"] = phase if reported else ""
        status[f"desired{role.title()}NumberScheduled"] = desired
        status[f"current{role.title()}NumberScheduled"] = current
        status[f"{role}NumberReady"] = ready
        if role != "master":
            status.update(without_empty({f"{role}NumberAvailable": ready, f"{role}NumberUnavailable": current - ready}))
        if reported:
            conditions = with_condition(conditions, f"{subject}Initialized", True, reason=f"{phrase} initialized")
            conditions = with_condition(conditions, f"{subject}Ready", phase != "NotReady", reason=f"{phrase} ready")
    return {
        **status,
        **without_empty({"conditions": conditions, "fuseReason": status["fusePhase"] and "Fuses are ready"}),
    }


def _nested(runtime, workloads):
    conditions = runtime.get("status", {}).get("conditions", [])
    status = {
        "valueFile": f"fluid-runtime-config-{runtime['metadata']['name']}",
        "conditions": with_condition(conditions, "WorkersReady", True, reason="Workers are initialized"),
    }
    for role, workload in workloads.items():
        desired, current, ready = counts(workload)
        phase = _phase(desired, ready)
        if (role == "client" and not desired) or (role == "master" and phase == "PartialReady"):
            phase = "NotReady"
        numbers = {"desired": desired, "current": current, "ready": ready, "available": ready}
        status[role] = {"phase": phase, **without_empty({f"{key}Replicas": value for key, value in numbers.items()})}
    return status


def bound_dataset(dataset, engine, mounts):
    """The mounts are copied whole, credentials and all."""
    old, metadata = dataset.get("status", {}), dataset["metadata"]
    why = {"reason": "DatasetReady", "message": "The ddc runtime is ready."}
    runtime = {"category": "Accelerate", "name": metadata["name"], "namespace": metadata["namespace"]}
    return {
        **old,
        **without_empty({"mounts": mounts}),
        "phase": "Bound",
        "cacheStates": _cache_states(),
        "conditions": with_condition(old.get("conditions", []), "Ready", True, **why),
        "runtimes": [{**runtime, "type": engine.type}],
    }


def unbound_dataset(dataset):
    return {"phase": "NotBound", "conditions": [], **without_empty({"mounts": dataset.get("status", {}).get("mounts")})}


def failed_dataset(dataset, message):
    old = dataset.get("status", {})
    why = {"reason": "DatasetFailedToSetup", "message": message}
    return {
        "phase": "NotBound",
        **old,
        "conditions": with_condition(old.get("conditions", []), "NotReady", True, **why),
    }


def checked_dataset(dataset, healthy):
    """After a health check, which moves a bound Dataset between Bound and Failed."""
    old = dataset["status"]
    why = {"reason": "DatasetReady", "message": f"The ddc runtime is {'ready' if healthy else 'not ready'}."}
    conditions = with_condition(old["conditions"], "Ready", healthy, **why)
    return {**old, "phase": "Bound" if healthy else "Failed", "conditions": conditions}


def bound_type(dataset):
    status = dataset.get("status", {})
    bound = status.get("phase") in ("Bound", "Failed") and status.get("runtimes")
    return status["runtimes"][0]["type"] if bound else None


def _cache_states():
    return dict.fromkeys(_CACHE_STATES, "N/A")
