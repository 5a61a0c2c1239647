import base64
import json

import pytest
from ansible_collections.warmpool.k8s.plugins.module_utils.common.errors import describe
from ansible_collections.warmpool.k8s.plugins.module_utils.common.model import MASK, Api, Cause, Finding
from ansible_collections.warmpool.k8s.plugins.module_utils.common.redact import Redactor
from ansible_collections.warmpool.k8s.plugins.module_utils.kinds.registry import KINDS, kind_for
from ansible_collections.warmpool.k8s.tests.support.validating import said, validated, widget

KUBECONFIG = "apiVersion: v1\nclusters: []\nusers:\n- user: {token: hunter2}\n"
WIDGET = kind_for(Api("example.com", "v1", "Widget", "widgets"))
CREDENTIALS = [
    {"url": "https://me:hunter2@example.com/a"},
    {"url": "https://me:hun/ter2 hunter2@example.com/a"},
    {"assetUrl": "https://example.com/a?x=hunter2"},
    {"mirrors": ["see https://hunter2@example.com/a and more"]},
    {"source": "s3://bucket/a?X-Amz-Signature=hunter2"},
    {"env": [{"name": "DATABASE", "value": "postgres://me:hunter2@db:5432/a"}]},
    *(
        {"containers": [{"env": [{"name": name, "value": "hunter2"}]}]}
        for name in ("DB_PASSWORD", "HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "apiKey", "SIGNING_KEY", "DB_PASS", "DSN")
    ),
    {"env": {"TOKEN": "hunter2", "name": "a"}},
    {"httpHeaders": [{"name": "Authorization", "value": "Bearer hunter2"}]},
    {"args": ["--password=hunter2"]},
    {"args": ["--api-key", "hunter2"]},
    {"command": ["sh", "-c", "TOKEN='hunter2 x' run"]},
    {"data": {"db.password": "hunter2"}},
    {"data": {"config": KUBECONFIG}},
    {"config": base64.b64encode(KUBECONFIG.encode()).decode() + "hunter2"},
    {"users": [{"user": {"client-key-data": "hunter2"}}]},
    {"pem": "-----BEGIN EC PRIVATE KEY-----\nhunter2"},
]


@pytest.mark.parametrize("spec", CREDENTIALS, ids=json.dumps)
def test_a_credential_is_masked_in_every_kind_and_refused_when_it_comes_back(spec):
    given = widget(spec)
    for kind in (WIDGET, *KINDS):
        assert "hunter2" not in json.dumps(kind.mask(given)), kind.api.kind
        assert any(MASK in finding.message for finding in kind.check_all(kind.mask(given))), kind.api.kind
    assert "hunter2" in json.dumps(given)
    assert "give the real value" in said(validated(WIDGET.mask(given)), "error")[0]


@pytest.mark.parametrize(
    "spec",
    [
        {"link": "https://grafana.example.com:3000/d/a?orgId=1", "blog": "https://example.com/@me"},
        {"url": f"oci://example.com:5000/a@sha256:{'0' * 64}"},
        {"env": [{"name": name, "value": "plain"} for name in ("MAX_TOKENS", "TOKEN_FILE", "SECRET_NAME", "KEYS")]},
        {"env": [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}}]},
        {"tolerations": [{"key": "token", "value": "a"}], "secretName": "a", "nodeSelector": {"token": "a"}},
        {"args": ["--token", "--verbose", "--port=80"], "data": {"banner": "*" * 20, "note": f"# {MASK} #"}},
    ],
    ids=json.dumps,
)
def test_other_values_stay_whole_and_pass(spec):
    assert WIDGET.mask(widget(spec)) == widget(spec)
    assert WIDGET.check_all(widget(spec)) == []


def test_known_secrets_are_masked_also_where_they_overlap_or_span_lines():
    secrets = Redactor()
    secrets.add("abcdef", "defghi", "abcdefXY", "one\ntwo\n", "abc", *(f"secret-{number}" for number in range(3000)))
    assert secrets.text("abc abcdefghi abcdefXY secret-2999.") == f"abc {MASK} {MASK} {MASK}."
    assert secrets.text(str(Cause("Failed", "Pod a", "saw one\ntwo"))) == f"Pod a: Failed: saw {MASK}"


def test_a_url_in_any_message_loses_its_credentials():
    result = Redactor().messages({"causes": [{"message": 'GET "https://me:hunter2@example.com/a?sig=x": 403'}]})
    assert result["causes"][0]["message"] == f'GET "https://{MASK}@example.com/a?{MASK}": 403'


def test_control_characters_are_spelt_out():
    forged = "\x1b[2J\rready\n\x9b\u202eREADY"
    spelt = r"\x1b[2J\rready\n\x9b\u202eREADY"
    assert str(Cause("Failed", "Pod a", forged)) == "Pod a: Failed: " + spelt.replace(r"\n", " ")
    assert describe([Finding(forged, "bad", object=forged)]).count(spelt) == 2
    stored = {"metadata": {"annotations": {"message": forged}}}
    result = Redactor().messages({"msg": "one\n\x1b[2Jtwo", "warnings": ["\rx"], "resource": stored})
    assert result == {"msg": "one\n\\x1b[2Jtwo", "warnings": [r"\rx"], "resource": stored}
