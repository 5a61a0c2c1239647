"""Find the control plane's programs: the user's own, else conda-forge's builds in a cache."""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from .errors import LabError

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
KUBERNETES = "1.34"
PACKAGES = (f"kubernetes-server {KUBERNETES}.*", "etcd >=3.4.16")


def cache_folder():
    return Path(os.environ.get("WARMPOOL_CACHE") or Path.home() / ".cache" / "warmpool").absolute()


def find_programs():
    """Map each program to its path, downloading the set once if the user's PATH lacks any of it."""
    own = {name: shutil.which(name) for name in PROGRAMS}
    if all(own.values()):
        return own
    try:
        prefix = conda_prefix(f"kubernetes-{KUBERNETES}", PACKAGES)
    except LabError as error:
        raise LabError(f"{error} Or put {', '.join(PROGRAMS)} on PATH.") from None
    return {name: str(prefix / "bin" / name) for name in PROGRAMS}


def find_kubectl():
    """Always conda-forge's: tests compare with the behaviour of this version."""
    return str(conda_prefix(f"kubectl-{KUBERNETES}", [f"kubernetes-client {KUBERNETES}.*"]) / "bin" / "kubectl")


def conda_prefix(name, packages):
    """A folder in the cache with these conda-forge packages. Of callers that come at once, one installs."""
    prefix = cache_folder() / name
    finished = prefix / ".finished"
    if not finished.exists():
        prefix.mkdir(parents=True, exist_ok=True)
        with open(f"{prefix}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not finished.exists():
                _download(prefix, packages)
                finished.touch()
    return prefix


def _download(prefix, packages):
    wanted = " and ".join(packages)
    print(f"Downloading {wanted} from conda-forge into {prefix} (once).", file=sys.stderr)
    # In a process of its own: rattler keeps threads, which a caller that forks must not inherit.
    command = [sys.executable, "-m", __name__, prefix, *packages]
    done = subprocess.run(command, capture_output=True, text=True, env=python_environment())
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
        raise LabError(
            f"Cannot install {wanted} from conda-forge: {cause}\n"
            f"Check the network, and that {Path(__file__).with_name('requirements.txt')} is installed."
        )


def python_environment():
    """An environment in which a child interpreter finds this package, wherever it is installed."""
    root = Path(__file__).absolute().parents[len(__package__.split("."))]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, [str(root), os.environ.get("PYTHONPATH")]))}


async def _install(prefix, packages):
    import rattler

    downloads = prefix.parent / "conda"
    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(_install(Path(sys.argv[1]), sys.argv[2:]))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down.
