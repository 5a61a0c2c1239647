"""Other people's collections, fetched once out of PyPI's package `ansible`."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from ..lab.binaries import cache_folder


def collection_path(name, package="ansible"):
    """A folder for ANSIBLE_COLLECTIONS_PATH. Unpacking one collection is many times faster than installing them all."""
    folder, prefix = cache_folder() / name.replace(".", "-"), f"ansible_collections/{name.replace('.', '/')}/"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache_folder()) as scratch:
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--ignore-requires-python"]
            subprocess.run([*pip, "--dest", scratch, package], check=True)
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                wheel.extractall(f"{scratch}/one", [path for path in wheel.namelist() if path.startswith(prefix)])
            os.rename(f"{scratch}/one", folder)
    return folder
