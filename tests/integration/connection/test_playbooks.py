"""What only a real ansible-playbook shows: its output, its environment, its signals and its rivals."""

import base64
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from ansible_collections.warmpool.k8s.tests.lab.api import eventually
from ansible_collections.warmpool.k8s.tests.lab.proxy import after
from ansible_collections.warmpool.k8s.tests.lab.tunnel import Tunnel
from ansible_collections.warmpool.k8s.tests.support import playing
from ansible_collections.warmpool.k8s.tests.support.connecting import (
    GLANCE,
    IMAGE,
    POOL,
    config_of,
    plugin,
    pool_manifest,
)

WRONG_TOKEN = "wr0ng-t0ken-" + "9" * 20
PASSWORD = "pr0xy-passw0rd"


def test_no_credential_is_printed(lab, namespace, path, tmp_path):
    """kubernetes.core 782 and 870. The secrets are variables, since Ansible quotes the source of a failing task."""
    key = base64.b64encode(lab.client_key.read_bytes()).decode()
    certified = {"client-certificate-data": base64.b64encode(lab.client_cert.read_bytes()).decode()}
    login = plugin("give(token=os.environ['TOKEN'])", env=[{"name": "TOKEN", "value": lab.token}])
    pool = {"name": "lab", "namespace": namespace, "replicas": 0, "image": IMAGE, "labels": {"user": "admin"}}
    direct = {"host": lab.server, "ca_cert": str(lab.ca_file)}
    with Tunnel(lab) as tunnel:
        secrets = {
            "token": lab.token,
            "by_token": config_of(lab),
            "by_key": config_of(lab, {**certified, "client-key-data": key}),
            "by_plugin": config_of(lab, login),
            "refused": config_of(lab, {"token": WRONG_TOKEN}),
            "proxy_url": tunnel.url.replace("//", f"//ann:{PASSWORD}@"),
        }
        (tmp_path / "secrets.yml").write_text(yaml.safe_dump(secrets))
        good = [
            {"warmpool.k8s.workerpool": {**pool, "kubeconfig": "{{ by_token }}"}},
            {"warmpool.k8s.wait": {**GLANCE, "kubeconfig": "{{ by_key }}", "proxy": "{{ proxy_url }}"}},
            {"warmpool.k8s.wait": {**GLANCE, "kubeconfig": "{{ by_plugin }}"}, "async": 300, "poll": 1},
            {"warmpool.k8s.wait": {**GLANCE, **direct, "api_key": "{{ token }}"}},
            {"warmpool.k8s.wait": {**GLANCE, **direct}, "environment": {"K8S_AUTH_API_KEY": "{{ token }}"}},
        ]
        bad = [
            {"warmpool.k8s.wait": {**GLANCE, "kubeconfig": "{{ refused }}"}},
            {"warmpool.k8s.wait": {**GLANCE, "kubeconfig": "{{ by_token }}", "wait_timeout": "soon"}},
            {"warmpool.k8s.wait": {**GLANCE, "kubeconfig": "{{ by_token | to_yaml }}"}},
            {"warmpool.k8s.wait": {**GLANCE, **direct, "api_key": "{{ token }}", "token": "{{ token }}"}},
            {"warmpool.k8s.wait": {**GLANCE, "kubeconfig": "{{ by_token }}", "proxy_headers": "{{ token }}"}},
        ]
        tasks = [*good, *({**task, "ignore_errors": True} for task in bad)]
        played = playing.play_tasks(tmp_path, tasks, "-vvvvvv", "--diff", "-e", "@secrets.yml", path=path)

    assert [bool(result.get("failed")) for result in played] == [False] * len(good) + [True] * len(bad)
    for secret in (lab.token, WRONG_TOKEN, PASSWORD, key[60:100], lab.client_key.read_text().splitlines()[1]):
        leaks = [line for line in [*played.output.splitlines(), *map(str, played)] if secret in line]
        assert not leaks
    metadata = played[0]["resource"]["metadata"]
    assert (metadata["name"], metadata["labels"]) == ("lab", {"user": "admin"}), "words of the kubeconfig stay whole"


def test_environment_keyword_and_module_defaults(lab, path, play):
    glance = {"warmpool.k8s.wait": GLANCE}
    awx = {"K8S_AUTH_HOST": lab.server, "K8S_AUTH_API_KEY": lab.token, "K8S_AUTH_VERIFY_SSL": False}
    tasks = [
        {**glance, "environment": {"KUBECONFIG": str(lab.kubeconfig)}},
        {**glance, "environment": awx},
        {**glance, "module_defaults": {"group/warmpool.k8s.cluster": {"kubeconfig": str(lab.kubeconfig)}}},
        {**glance, "ignore_errors": True},
    ]

    played = play(tasks, path=path, environment={})

    assert "There is no kubeconfig" in played[3]["msg"], "an earlier task's environment must not linger"
    assert "is not verified" in played.output


def test_check_mode_writes_nothing_and_gives_the_real_verdict(lab, namespace, proxy, play):
    """kubernetes.core 547."""
    old, new = (pool_manifest(namespace, name, replicas=0) for name in ("old", "new"))
    lab.api.apply(old, manager="warmpool")
    tasks = [{"warmpool.k8s.apply": {"definitions": [manifest]}} for manifest in (old, new)]

    played = play(tasks, "--check", environment={"KUBECONFIG": str(proxy.kubeconfig)})

    assert [result["changed"] for result in played] == [False, True]
    assert proxy.seen("dry-run")
    assert not proxy.seen("write")


@pytest.mark.slow
def test_two_playbooks_at_once(lab, namespace, proxy, tmp_path):
    def playbook(team):
        pools = [pool_manifest(namespace, f"pool-{number}", replicas=0) for number in range(10)]
        tasks = [{"warmpool.k8s.apply": {"definitions": pools}}]
        for number in range(3):
            labels = {f"{team}-{number}": "yes"}
            tasks.append({"warmpool.k8s.workerpool": {"name": "pool-0", "namespace": namespace, "labels": labels}})
        (tmp_path / team).mkdir()
        kubeconfig = config_of(lab, {"token": lab.token, "as": team, "as-groups": ["system:masters"]}, server=proxy.url)
        (tmp_path / team / "config").write_text(yaml.safe_dump(kubeconfig))
        return playing.play_tasks(tmp_path / team, tasks, environment={"KUBECONFIG": str(tmp_path / team / "config")})

    def both_are_writing():
        return len({request.headers["Impersonate-User"] for request in proxy.seen("write")}) == 2

    proxy.on("write", after(lambda: eventually(both_are_writing)), times=float("inf"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(playbook, "ab"))

    stored = lab.api.list(*POOL, namespace)
    assert len(stored) == 10
    assert set(stored[0]["metadata"]["labels"]) == {f"{team}-{number}" for team in "ab" for number in range(3)}
