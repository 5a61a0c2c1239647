"""The module node_drain: cordon and evict, or give back what we cordoned."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Callable

from ..cluster.api_errors import ApiError
from ..cluster.client import backoff
from ..common.errors import Failure, refuse_errors
from ..common.model import Cause, Manifest, Ref, Result, grouped
from ..common.text import counted, listed, sentence
from ..common.values import condition, dig, is_terminating, pick
from ..entry.task import Task
from ..kinds.core.apis import NODE, POD
from ..kinds.substrate.pool_spec import POOL_LABEL
from ..nodes.access import essentials, find_nodes, patch_node
from ..nodes.cordons import cordon_patch, is_cordoned, is_our_cordon, losses, must_leave, uncordon_patch
from ..nodes.matching import NodeEntry


def run(task: Task) -> Result:
    state = task.params["state"]
    entries = {entry["name"]: entry for entry in task.params["nodes"]}
    machines = [
        NodeEntry(name, tuple(entry["aliases"] or ()), entry["optional"], idle=state == "uncordoned")
        for name, entry in entries.items()
    ]
    matches = find_nodes(task.client, machines, _trim)
    refuse_errors(matches.findings)
    job = _Job(task, list(matches.nodes.values()))
    unmatched = [name for name in entries if name not in matches.nodes]
    try:
        {"drained": job.drain, "cordoned": job.cordon, "uncordoned": job.uncordon}[state]()
    except Failure as failure:
        held = [name for name, row in job.rows.items() if row["cordoned"]]
        note = f"\nStill cordoned: {listed(held)}." if held and not task.check_mode else ""
        raise Failure(
            failure.reason, failure.msg + note, **failure.result, **job.result(), unmatched=unmatched
        ) from None
    return {**job.result(), "unmatched": unmatched}


def _trim(node: Manifest) -> Manifest:
    trimmed = essentials(node)
    if is_cordoned(node):
        trimmed["spec"]["unschedulable"] = True
        trimmed["metadata"].update(pick(node["metadata"], "managedFields"))
    return trimmed


class _Job:
    def __init__(self, task: Task, nodes: Sequence[Manifest]) -> None:
        self._task = task
        self._client = task.client
        self._nodes = {node["metadata"]["name"]: node for node in nodes}
        self._workers = 0
        self.rows: dict[str, Result] = {
            name: {"name": name, "changed": False, "cordoned": is_cordoned(node), "evicted": []}
            for name, node in self._nodes.items()
        }

    def result(self) -> Result:
        rows = list(self.rows.values())
        result = {"changed": any(row["changed"] for row in rows), "nodes": rows, "workers": self._workers}
        if self._task.diff:
            result["diff"] = [self._diff(row) for row in rows if row["changed"]]
        return result

    def cordon(self) -> None:
        self._client.each(lambda name: self._write(name, cordon_patch), list(self._nodes))

    def drain(self) -> None:
        params = self._task.params
        pods = self._pods()
        refuse_errors(loss for pod in pods for loss in losses(pod, params["force"], params["delete_emptydir_data"]))
        if workers := [pod for pod in pods if _is_worker(pod) and not is_terminating(pod)]:
            pools = sorted(
                {f"{pod['metadata']['namespace']}/{pod['metadata']['labels'][POOL_LABEL]}" for pod in workers}
            )
            warning = (
                f"Draining evicts {counted(len(workers), 'worker')} of {listed(pools)}. "
                "Their running actors crash; suspended ones are safe."
            )
            self._task.warn(warning)
            self._task.progress(warning)
        self.cordon()
        if self._task.check_mode:
            for cause in grouped(self._evict_all()):
                if cause.reason != "Terminating":
                    self._task.warn(f"The drain would have to wait. {cause}")
        else:
            self._until_none(self._evict_all, "The drain did not finish")

    def uncordon(self) -> None:
        ours = [name for name, node in self._nodes.items() if is_our_cordon(node)]
        self._client.each(lambda name: self._write(name, uncordon_patch), sorted(self._nodes.keys() - ours))

        def release_ready() -> list[Cause]:
            causes = self._client.each(self._release, [name for name in ours if not self.rows[name]["changed"]])
            return [cause for cause in causes if cause]

        self._until_none(release_ready, "Not every node became Ready")

    def _release(self, name: str) -> Cause | None:
        node = self._client.request("GET", NODE.path(None, name))
        ready = condition(node, "Ready")
        if ready.get("status") != "True" and self._task.params["wait"] and not self._task.check_mode:
            message = ready.get("message") or "its kubelet has not reported"
            return Cause("NodeNotReady", f"Node {name}", message, "check the kubelet and containerd on the host")
        self._write(name, uncordon_patch, node)
        return None

    def _write(self, name: str, patch_for: Callable[[Manifest], Manifest], node: Manifest | None = None) -> None:
        row: Result = {}

        def planned(latest: Manifest) -> Manifest:
            patch = patch_for(latest)
            row["cordoned"] = bool(patch.get("spec", {}).get("unschedulable", is_cordoned(latest)))
            row["changed"] = bool(patch) or row.get("changed", False)
            return patch

        patch_node(self._client, node or self._nodes[name], planned, self._task.check_mode)
        self.rows[name].update(row)

    def _pods(self) -> list[Manifest]:
        listings = self._client.each(
            lambda name: self._client.list(POD, fields=f"spec.nodeName={name}"), [*self._nodes]
        )
        return [pod for listing in listings for pod in listing.items if must_leave(pod)]

    def _evict_all(self) -> list[Cause]:
        """One round. Pods are read anew, since one may have arrived just before the cordon."""
        pods = self._pods()
        causes = self._client.each(self._evict, pods)
        for pod, cause in zip(pods, causes):
            row, name = self.rows[pod["spec"]["nodeName"]], "{namespace}/{name}".format(**pod["metadata"])
            if cause is None or (self._task.check_mode and not is_terminating(pod)):
                row["changed"] = True
                row["evicted"].append(name)
                self._workers += _is_worker(pod)
        return [cause or _leaving(pod) for pod, cause in zip(pods, causes)]

    def _evict(self, pod: Manifest) -> Cause | None:
        """Why the pod was not evicted just now."""
        if is_terminating(pod):
            return _leaving(pod)
        params, metadata = self._task.params, pod["metadata"]
        if loss := next(losses(pod, params["force"], params["delete_emptydir_data"]), None):
            return Cause("InUse", str(Ref.of(pod)), loss.message, loss.hint)
        options = {"preconditions": pick(metadata, "uid"), **({"dryRun": ["All"]} if self._task.check_mode else {})}
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": pick(metadata, "name", "namespace")}
        path = POD.path(metadata["namespace"], metadata["name"], "eviction")
        try:
            # A budget's refusal is a 429, which the client would otherwise wait out in silence.
            self._client.request("POST", path, body={**eviction, "deleteOptions": options}, retry=False)
        except ApiError as error:
            if error.code in (401, 400) or error.lacks_rights:
                raise
            return _leaving(pod) if error.code in (404, 409) else _refusal(pod, error)
        except Failure as failure:
            return Cause(failure.reason, str(Ref.of(pod)), failure.msg)
        return None

    def _until_none(self, attempt: Callable[[], list[Cause]], verdict: str) -> None:
        timeout = self._task.params["wait_timeout"]
        deadline, shown, rounds = time.monotonic() + timeout, "", 0
        with self._client.until(deadline):
            while causes := grouped(attempt()):
                if time.monotonic() >= deadline:
                    lines = [f"  {cause}" + (f"; {cause.hint}" if cause.hint else "") for cause in causes]
                    msg = "\n".join([f"{verdict} within {timeout} s:", *lines])
                    raise Failure("Timeout", msg, causes=[cause.as_result() for cause in causes])
                if (line := sentence(f"waiting for {causes[0]}")) != shown:
                    self._task.progress(shown := line)
                rounds += 1
                time.sleep(max(0.0, min(backoff(rounds), deadline - time.monotonic())))

    def _diff(self, row: Result) -> Result:
        header = f"Node {row['name']}"
        before = {"cordoned": is_cordoned(self._nodes[row["name"]]), "pods_to_evict": row["evicted"]}
        after = {"cordoned": row["cordoned"], "pods_to_evict": []}
        return {"before_header": header, "after_header": header, "before": before, "after": after}


def _is_worker(pod: Manifest) -> bool:
    return dig(pod, "metadata", "labels", POOL_LABEL) is not None


def _leaving(pod: Manifest) -> Cause:
    hint = "raise the timeout, or check the pod's finalizers and the node's kubelet"
    return Cause("Terminating", str(Ref.of(pod)), "it is shutting down", hint)


def _refusal(pod: Manifest, error: ApiError) -> Cause:
    detail = dig(error.status, "details", "causes", 0, default={})
    if detail.get("reason") == "DisruptionBudget":
        hint = "make room for its replacement, or relax the budget"
        return Cause("DisruptionBudget", str(Ref.of(pod)), detail.get("message", error.said).rstrip("."), hint)
    return Cause("EvictionRefused", str(Ref.of(pod)), error.said.rstrip("."))
