"""When a task cannot start, it says why in one plain message, with the way out."""

import base64
import json
import socket
import sys

import pytest
from ansible_collections.warmpool.k8s.plugins.module_utils.cluster import transport
from ansible_collections.warmpool.k8s.tests.lab.proxy import answer
from ansible_collections.warmpool.k8s.tests.lab.users import rule
from ansible_collections.warmpool.k8s.tests.support.connecting import IMAGE, config_of, failed, glance, plugin
from ansible_collections.warmpool.k8s.tests.support.running import execute

SECRET = "s3cr3t-t0ken"


def one_line(result):
    assert "\n" not in result["msg"], result["msg"]
    assert SECRET not in str(result)
    assert not result["changed"]


def create_pool(kubeconfig, namespace="default"):
    options = {"name": "pool", "namespace": namespace, "replicas": 1, "image": IMAGE}
    return execute("workerpool", {**options, "kubeconfig": str(kubeconfig)})


def test_missing_crd_behind_a_gateway_that_strips_headers(proxy):
    proxy.on("read", answer(404, "404 page not found", "text/plain"), "ate.dev", times=1000)

    one_line(failed(create_pool(proxy.kubeconfig), "NotInstalled", "workerpools.ate.dev"))


def test_missing_crd(make_lab):
    bare = make_lab(standins=(), controller_manager=False, scheduler=False)

    one_line(failed(create_pool(bare.kubeconfig), "NotInstalled", "workerpools.ate.dev", "crds"))


def test_unreachable_server():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"https://127.0.0.1:{deaf.getsockname()[1]}"

        one_line(failed(glance(host=host, api_key=SECRET), "Unreachable", host, "refused", "Check that"))


def test_bad_token(lab):
    one_line(failed(glance(kubeconfig=config_of(lab, {"token": SECRET})), "Unauthorized", "token", "get a new one"))


def test_missing_rights(lab, namespace):
    reader = lab.create_user([rule("ate.dev", "workerpools")], namespace)

    result = create_pool(reader.kubeconfig, namespace)

    one_line(failed(result, "Forbidden", reader.name, "create workerpools.ate.dev", namespace, "Ask an administrator"))


def test_no_credential(lab):
    """kubernetes.core 868: the request went out bare, and the user saw only a 403."""
    config = config_of(lab, {})
    one_line(failed(glance(kubeconfig=config), "Unauthorized", "No credential was sent", "there is none in"))

    config["contexts"][0]["context"]["user"] = "amdin"
    one_line(failed(glance(kubeconfig=config), "Invalid", '"amdin"'))


@pytest.mark.parametrize(
    ("user", "phrase"),
    [
        (plugin("sys.exit('the session has expired')"), "the session has expired"),
        (plugin(f"print('{SECRET}')"), "printed no ExecCredential"),
        (plugin("give()"), "printed no ExecCredential"),
        (plugin(f"give(token='{SECRET}', expirationTimestamp='soon')"), "printed no ExecCredential"),
        (plugin("input('Password: ')"), "without prompts"),
        (plugin("sys.exit('bad ' + os.environ['MY_TOKEN'])", env=[{"name": "MY_TOKEN", "value": SECRET}]), "bad *"),
        (plugin("sys.exit('bad ' + sys.argv[1])"), "ended with status 1"),
        (plugin("sys.exit('one\\n\\ntwo\\nthree')"), "printed: one | two | three"),
        (plugin("import time; print('Enter the code AB-12', file=sys.stderr); time.sleep(100)"), "code AB-12"),
        ({"exec": {"command": "no-such-login-tool", "installHint": "Get it from\nthe portal."}}, "from the portal"),
    ],
)
def test_failing_exec_plugin_sends_nothing(lab, proxy, user, phrase, monkeypatch):
    if phrase == "code AB-12":
        monkeypatch.setattr(transport, "REQUEST_TIMEOUT", 2)
    if phrase == "ended with status 1":
        user["exec"]["args"].append(f"--oidc-client-secret={SECRET}")

    result = glance(kubeconfig=config_of(lab, user, server=proxy.url))

    one_line(failed(result, "Unauthorized", "No credential was sent", phrase))
    assert not proxy.requests


@pytest.mark.parametrize(
    "reply",
    [
        answer(200, "<html>Sign in</html>"),
        answer(200, "{}", "application/json"),
        answer(302, "<html>Moved</html>", headers=[("Location", "/login")]),
        answer(404, "<html>No such page</html>"),
    ],
    ids=["page", "other JSON", "redirect", "404"],
)
def test_a_server_that_is_not_kubernetes(proxy, reply):
    proxy.on(None, reply, times=1000)
    resources = [{"kind": "WorkerPool", "name": "pool"}]

    result = execute("wait", {"kubeconfig": str(proxy.kubeconfig), "resources": resources, "state": "absent"})

    one_line(failed(result, "Unreachable", proxy.url, "does not answer as a Kubernetes API server"))
    assert "/login" not in [request.path for request in proxy.requests]


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"kubeconfig": "/no/such/file"}, "no kubeconfig at /no/such/file"),
        ({"kubeconfig": f"users:\n- user: {{token: {SECRET}}}"}, "from_yaml"),
        ({"kubeconfig": {"contexts": "lab"}}, "context"),
        ({"kubeconfig": {"contexts": 3, "current-context": ["lab"]}}, "context"),
        ({"ca_cert": "/no/such/file"}, "/no/such/file"),
        ({"ca_cert": __file__}, "no PEM certificate"),
        ({"client_cert": __file__, "client_key": f"-----BEGIN KEY-----\n{SECRET}"}, "not its content"),
        ({"client_cert": __file__, "client_key": __file__}, "PEM pair"),
        ({"host": f"https://ann:{SECRET}@ADDRESS"}, "with no user"),
        ({"host": "https://127.0.0.1:port"}, "https://host:port"),
        ({"proxy": f"http://ann:{SECRET}@127.0.0.1:port"}, "http://host:port"),
        ({"proxy": "http://[ADDRESS"}, "http://host:port"),
        ({"proxy": "socks4://ADDRESS"}, "socks4"),
        ({"impersonate_groups": ["ops"]}, "impersonate_user"),
        ({"impersonate_user": "ann\r\nX-Evil: 1"}, "line break"),
        ({"username": "ann"}, "password"),
        ({"password": SECRET}, "username"),
    ],
)
def test_bad_options(proxy, options, phrase):
    options = json.loads(json.dumps(options).replace("ADDRESS", f"127.0.0.1:{proxy.server_port}"))

    one_line(failed(glance(**{"kubeconfig": str(proxy.kubeconfig), **options}), "Invalid", phrase))
    assert not proxy.requests


@pytest.mark.parametrize(
    "user",
    [
        {"exec": "login"},
        {"exec": {"args": ["login"]}},
        {"exec": {"command": "true", "args": "--login"}},
        {"exec": {"command": "true", "env": {"TOKEN": SECRET}}},
        {"exec": {"command": "true", "env": [{"value": SECRET}]}},
        {"token": SECRET, "as": "ann", "as-user-extra": {"scope": "all"}},
        {"tokenFile": 7},
        {"client-certificate-data": [SECRET]},
        {"token": SECRET, "as": "ann", "as-groups": "ops"},
    ],
    ids=str,
)
def test_a_malformed_user_is_named(lab, user):
    field = list(user)[-1]

    one_line(failed(glance(kubeconfig=config_of(lab, user)), "Invalid", field))


def test_broken_yaml_is_not_quoted(tmp_path):
    (tmp_path / "config").write_text(f"users:\n- token: {SECRET}: x\n")

    one_line(failed(glance(kubeconfig=str(tmp_path / "config")), "Invalid", "line 2"))


@pytest.mark.parametrize("option", ["kubeconfig", "ca_cert", "client_cert"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_content_in_base64_is_not_echoed_as_a_path(lab, option, encoding):
    content = base64.b64encode(lab.kubeconfig.read_text().encode(encoding)).decode()
    options = {} if option == "kubeconfig" else {"kubeconfig": str(lab.kubeconfig)}

    for result in (glance(**options, **{option: content}), glance({f"K8S_AUTH_{option.upper()}": content}, **options)):
        assert content[20:40] not in str(failed(result, "Invalid", "not its content"))


@pytest.mark.parametrize(
    "text",
    [
        "Connect to the\nVPN first",
        "<html><title>Connect to the VPN first</title><body>Denied</body></html>",
        '{"error": "Connect to the VPN first"}',
        f"Connect to the VPN first, {SECRET}" + " and again" * 10_000,
    ],
    ids=["text", "page", "JSON", "long"],
)
def test_a_gateways_refusal_is_quoted(lab, proxy, text):
    proxy.on(None, answer(403, text, "text/plain"), times=1000)

    result = glance(kubeconfig=str(proxy.kubeconfig), api_key=SECRET)

    one_line(failed(result, "Forbidden", "Connect to the VPN first", "403"))
    assert len(result["msg"]) < 1000


@pytest.mark.parametrize("mebibytes", [2.5, 10])
def test_an_object_that_is_too_large_is_named(proxy, namespace, mebibytes):
    metadata = {"name": "big", "namespace": namespace}
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata}
    role["rules"] = [{**rule("core", "pods"), "resourceNames": ["x" * int(mebibytes * 2**20)]}]

    result = execute("apply", {"kubeconfig": str(proxy.kubeconfig), "definitions": [role]})

    failed(result, "Invalid", f"Role {namespace}/big", "large")
    assert len(proxy.seen("write")) <= 1


def test_a_socks_proxy_says_what_to_install(proxy, monkeypatch):
    monkeypatch.setitem(sys.modules, "socks", None)

    result = glance(kubeconfig=str(proxy.kubeconfig), proxy=f"socks5://127.0.0.1:{proxy.server_port}")

    one_line(failed(result, "NotInstalled", "pip install PySocks"))
