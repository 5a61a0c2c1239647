"""Upstream's files, from a mirror on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml
from ansible_collections.warmpool.k8s.plugins.plugin_utils import upstream
from ansible_collections.warmpool.k8s.tests.lab.crds import CRD
from ansible_collections.warmpool.k8s.tests.support.crds import NAME, widget_crd


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.logins.add(self.headers["Authorization"])
        body = self.server.files.get(self.path)
        self.send_response(200 if body else 404)
        self.end_headers()
        self.wfile.write(body or b"<Error/>")

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror():
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as http:
        http.files, http.logins, http.url = {}, set(), f"http://127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, daemon=True).start()
        yield http
        http.shutdown()


def test_a_pinned_ref_is_installed_only_if_every_file_is_right(server, play_crd, mirror):
    text = yaml.safe_dump(widget_crd()).encode()
    folder = "/raw/fluid-cloudnative/fluid/v9/charts/fluid/fluid/crds"
    mirror.files = {f"{folder}/a.yaml": text, f"{folder}/b.yaml": text + b"# altered\n"}
    right = hashlib.sha256(text).hexdigest()

    def options(*files, checksum=right):
        pin = {"component": "fluid", "ref": "v9", "sha256": dict.fromkeys(files, checksum)}
        base_url = mirror.url.replace("//", "//robot:hunter2hunter2@") + "/raw/"
        return {"components": ["fluid"], "source": "upstream", "base_url": base_url, "pins": [pin]}

    refusals = (options("a.yaml", "b.yaml"), options("a.yaml", "c.yaml"), options(), options("a.yaml", checksum="0"))
    played = play_crd(*refusals, options("a.yaml"), path="shipped", flags=["-vvv"])
    altered, missing, unknown, malformed, installed = played
    assert (
        f"b.yaml has the checksum sha256:{hashlib.sha256(mirror.files[f'{folder}/b.yaml']).hexdigest()}"
        in altered["msg"]
    )
    assert (missing["failure"]["reason"], "c.yaml answered 404" in missing["msg"]) == ("Download", True)
    assert "The checksums of fluid at v9 are not known, only those at v1.0.8" in unknown["msg"]
    assert "no SHA-256 for a.yaml" in malformed["msg"]
    assert [(row["name"], row["action"]) for row in installed["resources"]] == [(NAME, "created")]
    assert "hunter2" not in played.output
    assert mirror.logins == {"Basic cm9ib3Q6aHVudGVyMmh1bnRlcjI="}


@pytest.mark.slow
def test_the_known_releases_replace_the_bundled_crds(server, play_crd, mirror, reference):
    components = ["substrate", "fluid", "nvidia"]
    newer = [{"component": "fluid", "ref": "a826600a43221c5b99f6185d3ce926a700c37008"}]
    for folder in ("substrate/2026-08-baseline", "fluid/v1.0.8", "fluid/main", "nvidia/v0.4.0"):
        component, source = folder.split("/")[0], (reference / "upstream" / folder / "SOURCE").read_text()
        for file in upstream.files([component], newer if folder == "fluid/main" else (), mirror.url):
            path = file.src.removeprefix(mirror.url)
            _, owner, repository, commit, *_ = path.split("/")
            assert f"github.com/{owner}/{repository}" in source
            assert commit in source
            mirror.files[path] = (reference / "upstream" / folder / file.name).read_bytes()

    theirs = {"components": components, "source": "upstream", "base_url": mirror.url}
    _, replaced, again, upgraded = play_crd({"components": components}, theirs, theirs, theirs | {"pins": newer})
    assert {row["action"] for row in replaced["resources"]} == {"updated"}
    assert (again["changed"], upgraded["changed"]) == (False, True)
    assert all("warmpool" not in str(crd["metadata"]["annotations"]) for crd in server.api.list(*CRD))
