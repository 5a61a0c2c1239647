"""A stand-in for Substrate's API: a real gRPC server, with TLS, tokens and reflection, that follows the lab's pods."""

import contextlib
import functools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf import json_format, message_factory
from grpc_reflection.v1alpha import reflection

from ..api import NETWORK_ERRORS, eventually
from ..errors import ApiError
from ..standins.workers import POOL_LABEL
from .control import Control
from .installation import SERVER_NAME, published
from .scheduler import LabActor, Refusal, Scheduler
from .schema import control_service

#: A pool's annotations: how many actors to run on it, for about how many seconds at a time, and how many have crashed.
WANTED, CYCLE, CRASHED = (f"lab.warmpool.test/{name}" for name in ("actors", "cycle", "crashed"))
_TICK = 0.05


class LabActorApi:
    """Use as a context manager. `generation` is "baseline" or "v1", whichever CRDs the lab has."""

    def __init__(self, lab, generation="baseline"):
        self.scheduler = Scheduler(generation)
        self.calls = []  # The names of the methods that were called.
        self.before_call = lambda method, request: None  # May act, or raise a Refusal.
        self._lab, self._api = lab, lab.api
        self._stopped = threading.Event()
        self._cycles = {}  # actor: seconds

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            server, port = self._server()
            server.start()
            stack.callback(lambda: server.stop(None).wait())
            self.address = f"127.0.0.1:{port}"
            stack.enter_context(published(self._lab, port))
            stack.callback(self._stopped.set)
            for job in (self._follow_pods, self._follow_pools, self._cycle):
                threading.Thread(target=self._repeat, args=(job,), daemon=True).start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def workers(self, namespace, pool, count=None):
        """A pool's active workers, by their pods' names. With `count`, once there are that many."""

        def active():
            with self.scheduler.lock:
                found = [each for each in self.scheduler.workers.values() if each.state == "ACTIVE"]
            return {each.pod: each for each in found if (each.namespace, each.pool) == (namespace, pool)}

        eventually(lambda: count in (None, len(active())), f"{count} workers of {pool}")
        return dict(sorted(active().items()))

    def start_actor(self, namespace, pool, on=None, cycle=None):
        """Runs an actor on that pool, or `on` one of its workers. It suspends and resumes every `cycle` seconds."""
        with self.scheduler.lock:
            name = f"{pool}-{len(self.actors(namespace, pool)) + 1}"
            actor = self.scheduler.add(LabActor(namespace, name, pool=(namespace, pool)))
            if on:
                self.scheduler.place(actor, on)
            with contextlib.suppress(Refusal):
                self.scheduler.resume(actor)
            if cycle:
                self._cycles[actor] = cycle
        return actor

    def suspend(self, actor, durable=True):
        with self.scheduler.lock:
            self.scheduler.suspend(actor, durable)

    def actors(self, namespace, pool):
        """Those that the lab has started. One whose worker went while it ran has the state CRASHED."""
        with self.scheduler.lock:
            return [actor for actor in self.scheduler.actors.values() if actor.pool == (namespace, pool)]

    def _server(self):
        service, control = control_service(self.scheduler.generation), Control(self.scheduler)
        handlers = {
            method.name: grpc.unary_unary_rpc_method_handler(
                functools.partial(self._handle, control, method),
                message_factory.GetMessageClass(method.input_type).FromString,
                lambda reply: reply.SerializeToString(),
            )
            for method in service.methods
        }
        generic = grpc.method_handlers_generic_handler(service.full_name, handlers)
        server = grpc.server(ThreadPoolExecutor(8), [generic], [_Authentication(self._api)])
        reflection.enable_server_reflection([service.full_name, reflection.SERVICE_NAME], server, service.file.pool)
        pair = self._lab.plane.authority.issue("actor-api", dns_names=[SERVER_NAME])
        credentials = grpc.ssl_server_credentials([(pair.key.read_bytes(), pair.cert.read_bytes())])
        return server, server.add_secure_port("127.0.0.1:0", credentials)

    def _handle(self, control, method, message, context):
        request = json_format.MessageToDict(message, preserving_proto_field_name=True)
        self.calls.append(method.name)
        try:
            self.before_call(method.name, request)
            with self.scheduler.lock:
                reply = getattr(control, method.name)(request)
        except Refusal as refusal:
            context.abort(grpc.StatusCode[refusal.code], str(refusal))
        return json_format.ParseDict(reply, message_factory.GetMessageClass(method.output_type)())

    def _repeat(self, job):
        while not self._stopped.is_set():
            with contextlib.suppress(ApiError, ValueError, *NETWORK_ERRORS):
                job()
            self._stopped.wait(_TICK)

    def _follow_pods(self):
        path = self._api.path("v1", "Pod")
        listing = self._api.request("GET", path)
        with self.scheduler.lock:
            for uid in self.scheduler.workers.keys() - {pod["metadata"]["uid"] for pod in listing["items"]}:
                self.scheduler.remove_worker(uid)
        for pod in listing["items"]:
            self._pod_changed(pod, False)
        for event in self._api.watch(path, listing["metadata"]["resourceVersion"]):
            if event["type"] == "ERROR" or self._stopped.is_set():
                return
            self._pod_changed(event["object"], event["type"] == "DELETED")

    def _pod_changed(self, pod, gone):
        if name := pod["metadata"].get("labels", {}).get(POOL_LABEL):
            pool = self._api.find(self._pool_version(), "WorkerPool", name, pod["metadata"]["namespace"])
            with self.scheduler.lock:
                self.scheduler.pod_changed(pod, pool, gone)

    def _pool_version(self):
        return self._api.request("GET", "/apis/ate.dev")["preferredVersion"]["groupVersion"]

    def _follow_pools(self):
        """Lets a playbook start actors, and count the crashed ones, with nothing but a pool's annotations."""
        self._stopped.wait(0.2)
        for pool in self._api.list(self._pool_version(), "WorkerPool"):
            metadata = pool["metadata"]
            key, annotations = (metadata["namespace"], metadata["name"]), metadata.get("annotations", {})
            if WANTED not in annotations:
                continue
            if len(self.workers(*key)) >= pool["spec"]["replicas"]:
                for _ in range(int(annotations[WANTED]) - len(self.actors(*key))):
                    self.start_actor(*key, cycle=float(annotations.get(CYCLE, 0)))
            actors = self.actors(*key)
            crashed = str(sum(actor.state == "CRASHED" for actor in actors))
            if actors and annotations.get(CRASHED) != crashed:
                patch = {"metadata": {"annotations": {CRASHED: crashed}}}
                self._api.patch(pool["apiVersion"], "WorkerPool", key[1], key[0], patch)

    def _cycle(self):
        with self.scheduler.lock:
            for actor, seconds in self._cycles.items():
                if random.random() < _TICK / seconds:
                    with contextlib.suppress(Refusal):
                        (self.scheduler.suspend if actor.worker else self.scheduler.resume)(actor)


class _Authentication(grpc.ServerInterceptor):
    """As the baseline: any account's token with the right audience will do, and reflection needs one too."""

    def __init__(self, api):
        self._api = api
        self._accepted = set()

    def intercept_service(self, continuation, details):
        token = dict(details.invocation_metadata).get("authorization", "").removeprefix("Bearer ")
        if token and token not in self._accepted:
            spec = {"token": token, "audiences": [SERVER_NAME]}
            review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "metadata": {}, "spec": spec}
            if self._api.create(review)["status"].get("authenticated"):
                self._accepted.add(token)
        if token in self._accepted:
            return continuation(details)
        return grpc.stream_stream_rpc_method_handler(
            lambda _, context: context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token is not valid")
        )
