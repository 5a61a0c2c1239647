"""Run Ansible's tools as a user would, who has no checkout on any search path."""

import os
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def run(*command, cwd=None, collection=None, **variables):
    """The output of a command that must succeed, and that sees no collection but the installed `collection`."""
    hidden = ("PYTHONPATH", "MYPYPATH", "ANSIBLE_COLLECTIONS_PATH")
    environment = {name: value for name, value in os.environ.items() if name not in hidden} | variables
    if collection:
        environment["ANSIBLE_COLLECTIONS_PATH"] = str(collection.parents[2])
    done = subprocess.run(
        command, cwd=cwd, env=environment, text=True, input="", stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def install(source, folder):
    collection = folder / "ansible_collections/warmpool/k8s"
    run("ansible-galaxy", "collection", "install", "--collections-path", folder, source, collection=collection)
    return collection
