"""Lets Ansible's collection loader use bytecode, as Python's own does.

Otherwise each playbook compiles the collection again.
conftest.py puts this folder on the PYTHONPATH of what the tests start. Benchmarks run without it.
"""

import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path

if Path(sys.orig_argv[1] if len(getattr(sys, "orig_argv", ())) > 1 else "").name == "ansible-playbook":
    from ansible.utils.collection_loader._collection_finder import _AnsibleCollectionPkgLoaderBase as Loader

    compiled = Loader.get_code

    def get_code(self, name):
        path = self.get_filename(name)
        return SourceFileLoader(name, path).get_code(name) if path.endswith(".py") else compiled(self, name)

    Loader.get_code = get_code
