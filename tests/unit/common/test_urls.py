import pytest
from ansible_collections.warmpool.k8s.plugins.module_utils.common.urls import without_url_secrets


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("see https://me:a/b@c@host/x now", "see https://********@host/x now"),
        ("s3://bucket/x?signature=abc", "s3://bucket/x?********"),
        ("https://me:a?b@host", "https://********"),
        ('mirrors."me:pw@host".endpoint', 'mirrors."********@host".endpoint'),
        ("token@host/pause@sha256:12", "********@host/pause@sha256:12"),
        ("host/pause@sha256:12", "host/pause@sha256:12"),
    ],
)
def test_logins_and_queries_are_masked(text, masked):
    assert without_url_secrets(text, scheme_optional=True) == masked


def test_by_default_only_a_word_with_a_scheme_is_a_url():
    assert without_url_secrets("10.0.0.1@tcp:/data") == "10.0.0.1@tcp:/data"
