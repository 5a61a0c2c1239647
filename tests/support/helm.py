"""Real Helm and kubernetes.core, fetched once, and the small charts that the tests install."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import yaml

from ..lab.binaries import cache_folder, conda_prefix

CHARTS = Path(__file__).parent / "charts"
HELM = os.environ.get("WARMPOOL_TEST_HELM", "3")


def helm_environment(folder):
    """Variables with Helm on PATH, its settings in `folder`, and kubernetes.core beside this collection."""
    programs = conda_prefix(f"helm-{HELM}", [f"kubernetes-helm {HELM}.*"]) / "bin"
    return {
        **{f"HELM_{name}_HOME": str(folder / "helm") for name in ("CACHE", "CONFIG", "DATA")},
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "ANSIBLE_COLLECTIONS_PATH": f"{os.environ['ANSIBLE_COLLECTIONS_PATH']}{os.pathsep}{_kubernetes_core()}",
    }


def _kubernetes_core():
    """Out of PyPI's package of collections. Unpacking only this one is many times faster than installing them all."""
    folder = cache_folder() / "kubernetes-core"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache_folder()) as scratch:
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--ignore-requires-python"]
            subprocess.run([*pip, "--dest", scratch, "ansible"], check=True)
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                names = [name for name in wheel.namelist() if name.startswith("ansible_collections/kubernetes/core/")]
                wheel.extractall(f"{scratch}/core", names)
            os.rename(f"{scratch}/core", folder)
    return folder


def chart_copy(folder, source, crds=(), **metadata):
    """The path of a copy of one of CHARTS, with these CRDs in its folder crds/ and this in its Chart.yaml."""
    path = Path(shutil.copytree(CHARTS / source, tempfile.mkdtemp(dir=folder), dirs_exist_ok=True))
    (path / "Chart.yaml").write_text(json.dumps(yaml.safe_load((path / "Chart.yaml").read_text()) | metadata))
    (path / "crds").mkdir()
    for crd in crds:
        (path / "crds" / f"{crd['metadata']['name']}.yaml").write_text(json.dumps(crd))
    return str(path)
