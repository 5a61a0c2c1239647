"""Release 0.1.0, taken from this clone's history."""

import subprocess
from pathlib import Path

import pytest

COMMIT = "2153715"
_CHECKOUT = Path(__file__).resolve().parents[2]


def install(folder):
    """The environment in which Ansible finds that release, and nothing of today's code."""
    archive = subprocess.run(["git", "archive", COMMIT], cwd=_CHECKOUT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone does not have commit {COMMIT}")
    collection = folder / "ansible_collections/warmpool/k8s"
    collection.mkdir(parents=True)
    subprocess.run(["tar", "--extract", "--directory", collection], input=archive.stdout, check=True)
    return {"ANSIBLE_COLLECTIONS_PATH": str(folder), "PYTHONPATH": ""}
