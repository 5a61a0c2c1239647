"""A task does not outlive its playbook, and cleans up before it ends."""

import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import yaml
from ansible.release import __version__ as ansible_version
from ansible_collections.warmpool.k8s.tests.lab.api import eventually
from ansible_collections.warmpool.k8s.tests.lab.proxy import after
from ansible_collections.warmpool.k8s.tests.support import playing
from ansible_collections.warmpool.k8s.tests.support.connecting import TEST_MODULES

pytestmark = pytest.mark.skipif(not Path("/proc/self/environ").exists(), reason="finds processes through /proc")


def processes_with(variable):
    found = []
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if variable.encode() in environ.read_bytes().split(b"\0"):
                found.append(int(environ.parent.name))
    return found


@pytest.fixture
def playbook(proxy, path, tmp_path):
    """Runs one task, and yields a function that signals the playbook's group. Then all its processes must end."""

    @contextmanager
    def start(task):
        variables = {"ansible_python_interpreter": playing.other_interpreter(tmp_path)} if path == "shipped" else {}
        play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": [task]}
        (tmp_path / "play.yml").write_text(yaml.safe_dump([play]))
        with open(tmp_path / "output", "w") as output:
            process = subprocess.Popen(
                ["ansible-playbook", tmp_path / "play.yml"],
                env={**os.environ, **TEST_MODULES, "K8S_AUTH_KUBECONFIG": str(proxy.kubeconfig)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # Background jobs ignore it.
            )

        def stop(number):
            os.killpg(process.pid, number)
            assert process.wait(timeout=60) != 0

        mark = f"K8S_AUTH_KUBECONFIG={proxy.kubeconfig}"
        try:
            yield stop
            eventually(lambda: not processes_with(mark), "the task's processes to end")
        finally:
            for pid in processes_with(mark):
                os.kill(pid, signal.SIGKILL)
        assert "Traceback" not in (tmp_path / "output").read_text()

    return start


def test_a_task_prunes_nothing_once_its_playbook_is_killed(lab, namespace, proxy, run, playbook):
    def only(name):
        config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
        return {"definitions": [config_map], "namespace": namespace, "set": namespace, "prune": True}

    run("apply", **only("old"))
    killed = threading.Event()
    proxy.on("write", after(lambda: killed.wait(60) and time.sleep(0.5)))

    with playbook({"warmpool.k8s.apply": only("new")}) as stop:
        eventually(lambda: proxy.seen("write"))
        stop(signal.SIGKILL)
        killed.set()

    assert len(proxy.seen("write")) == 1
    assert lab.api.find("v1", "ConfigMap", "old", namespace)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_waiting_task_cleans_up_and_ends(lab, namespace, proxy, playbook, number):
    if number == signal.SIGKILL and tuple(map(int, ansible_version.split(".")[:2])) < (2, 19):
        pytest.skip("this ansible-core keeps its workers in the playbook's process group, so they are killed too")

    with playbook({"hold": {"namespace": namespace}}) as stop:
        eventually(lambda: proxy.seen("read", "/healthz"))
        stop(number)

    assert [request.method for request in proxy.seen("write")] == ["POST", "POST", "DELETE", "DELETE"]
    assert not lab.api.find("v1", "ConfigMap", "held-1", namespace)


@pytest.mark.parametrize("path", ["shipped"])
@pytest.mark.slow
def test_an_async_task_outlives_its_playbook(lab, namespace, proxy, playbook):
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "it", "namespace": namespace}}
    killed = threading.Event()
    proxy.on("read", after(lambda: killed.wait(60)))

    with playbook({"warmpool.k8s.apply": {"definitions": [config_map]}, "async": 120, "poll": 1}) as stop:
        eventually(lambda: proxy.seen("read"))
        stop(signal.SIGKILL)
        killed.set()
        eventually(lambda: lab.api.find("v1", "ConfigMap", "it", namespace))
