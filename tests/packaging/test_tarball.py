"""What is published: its contents, and what the ecosystem's own checks say of it."""

import sys
import tarfile

import yaml
from ansible_collections.warmpool.k8s.tests.packaging.commands import CHECKOUT, run

CONTENTS = {
    *("MANIFEST.json", "FILES.json", "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "requirements.txt"),
    *("changelogs", "docs", "examples", "meta", "playbooks", "plugins", "roles", "tests"),
}
# The others first build a virtual environment, for which ansible-test downloads a script from its own servers.
OFFLINE_SANITY_TESTS = (
    *("action-plugin-docs", "compile", "empty-init", "ignores", "line-endings", "no-assert", "no-get-exception"),
    *("no-illegal-filenames", "no-smart-quotes", "replace-urlopen", "shebang", "symlinks"),
    *("use-argspec-type-path", "use-compat-six"),
)


def test_the_tarball_holds_the_product_and_the_lab_and_nothing_else(tarball, source):
    with tarfile.open(tarball) as archive:
        files = [member.name for member in archive if not member.isdir()]
    assert {name.split("/")[0] for name in files} == CONTENTS
    assert {name.split("/")[1] for name in files if name.startswith("tests/")} == {"lab", "config.yml"}
    assert {name for name in files if not (source / name).exists()} == {"MANIFEST.json", "FILES.json"}
    assert tarball.stat().st_size < 2 * 2**20


def test_galaxy_imports_it_without_a_warning(tarball, tmp_path):
    # `make lint` runs ansible-lint, with a stricter profile than the importer's.
    settings = {"GALAXY_IMPORTER_RUN_ANSIBLE_LINT": "false", "GALAXY_IMPORTER_ANSIBLE_LOCAL_TMP": str(tmp_path)}
    output = run(sys.executable, "-m", "galaxy_importer.main", tarball, cwd=tmp_path, **settings)
    assert "Importer processing completed successfully" in output
    assert [line for line in output.splitlines() if line.startswith(("WARNING", "ERROR"))] == []


def test_the_documentation_is_fit_for_the_docsite(installed):
    checks = ("--plugin-docs", "--validate-collection-refs", "self")
    assert run("antsibull-docs", "lint-collection-docs", *checks, installed, collection=installed) == ""


def test_sanity(installed):
    tests = [f"--test={name}" for name in OFFLINE_SANITY_TESTS]
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    output = run("ansible-test", "sanity", "--local", "--python", python, *tests, cwd=installed, collection=installed)
    assert output.count("Running sanity test") == len(tests)


def test_the_changelog_is_valid_and_covers_this_version():
    run("antsibull-changelog", "lint", cwd=CHECKOUT)
    run("antsibull-changelog", "lint-changelog-yaml", "--strict", "changelogs/changelog.yaml", cwd=CHECKOUT)
    version = yaml.safe_load((CHECKOUT / "galaxy.yml").read_text())["version"]
    assert version in yaml.safe_load((CHECKOUT / "changelogs/changelog.yaml").read_text())["releases"]
    assert f"## v{version}" in (CHECKOUT / "CHANGELOG.md").read_text().replace("\\", "")
