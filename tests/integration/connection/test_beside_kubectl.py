"""Given the same kubeconfig, flags and variables, a module ends up as the same user as kubectl does, or fails too."""

import json
import os
import subprocess
from contextlib import ExitStack

import pytest
import yaml
from ansible_collections.warmpool.k8s.tests.lab.binaries import find_kubectl
from ansible_collections.warmpool.k8s.tests.lab.pki import Authority
from ansible_collections.warmpool.k8s.tests.lab.proxy import FaultProxy
from ansible_collections.warmpool.k8s.tests.lab.tunnel import Tunnel
from ansible_collections.warmpool.k8s.tests.support import playing
from ansible_collections.warmpool.k8s.tests.support.connecting import TEST_MODULES, config_of
from ansible_collections.warmpool.k8s.tests.support.kubeconfigs import Case, Cases

NO_PROXIES = {name: "" for name in os.environ if name.lower().endswith("_proxy")}


def ask_kubectl(case, folder):
    command = [find_kubectl(), "auth", "whoami", "--output=json", f"--cache-dir={folder}/cache", *case.flags]
    environment = {**os.environ, **NO_PROXIES, **case.environment}
    with open(folder / "kubectl.log", "a") as log:
        done = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log
        )
    return None if done.returncode else json.loads(done.stdout)["status"]["userInfo"]


def ask_module(cases, folder, path):
    """One playbook for all, in another folder than the one that ansible-playbook is started in."""
    tasks = [{"whoami": case.options, "environment": case.environment, "ignore_errors": True} for case in cases]
    variables = {"ansible_python_interpreter": playing.other_interpreter(folder)} if path == "shipped" else {}
    (folder / "plays").mkdir(exist_ok=True)
    play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}
    (folder / "plays/play.yml").write_text(yaml.safe_dump([play]))
    return playing.ansible_playbook(folder, "plays/play.yml", environment={**TEST_MODULES, **NO_PROXIES})


@pytest.fixture
def cases(lab, tmp_path):
    with ExitStack() as stack:
        intermediate = Authority(tmp_path, "intermediate", parent=lab.plane.authority)
        gateway = FaultProxy(lab)
        gateway.tls.load_cert_chain(*intermediate.issue("gateway"))
        stack.enter_context(gateway)
        logins = [(None, "http"), (None, "https"), (None, "socks5"), ("ann:p@ss", "socks5")]
        proxies = [stack.enter_context(Tunnel(lab, *login)).url for login in logins]
        made = Cases(lab, tmp_path)
        groups = [made.files(), made.servers(gateway.url, intermediate.cert), made.credentials(), made.plugins()]
        yield dict(case for group in [*groups, made.recording_plugins(), made.proxies(*proxies)] for case in group)


@pytest.mark.slow
def test_outcome_and_identity_are_those_of_kubectl(cases, tmp_path):
    users = {name: ask_kubectl(case, tmp_path) for name, case in cases.items()}
    assert {name: user and user["username"] for name, user in users.items()} == {
        name: case.kubectl for name, case in cases.items()
    }, (tmp_path / "kubectl.log").read_text()

    for path in playing.PATHS:
        differences = {}
        for (name, case), result in zip(cases.items(), ask_module(cases.values(), tmp_path, path), strict=True):
            user = result.get("user")
            agrees = user and user["username"] == case.ours if case.ours else user == users[name]
            if not agrees or not (user or result.get("failure")):
                differences[name] = user or result["msg"]
        assert not differences, path

    for name in ("verified", "unverified"):
        from_kubectl, *ours = (tmp_path / f"record-{name}").read_text().splitlines()
        assert ours == [from_kubectl] * len(playing.PATHS)


def test_a_relative_path_is_also_looked_for_beside_the_playbook(lab, tmp_path, path):
    made = Cases(lab, tmp_path)
    for name, user in {"plays/only": made.token, "plays/both": made.token, "both": made.certificate}.items():
        made.save(config_of(lab, user), name)

    played = ask_module([Case(None, {"kubeconfig": name}) for name in ("only", "both")], tmp_path, path)

    assert [result["user"]["username"] for result in played] == ["admin", "ann"]
    assert "Give an absolute path" in " ".join(played.output.split())
