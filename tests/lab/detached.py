"""A lab that outlives the command which started it, as molecule's create and destroy need.

Its keeper process holds a lock file that names it. A lock ends with its holder, so `stop` never signals a stranger.
"""

import contextlib
import fcntl
import os
import signal
import time

from .api import eventually
from .errors import LabError

KUBECONFIG = "kubeconfig"
_LOCK = "lab.lock"
_UP = "up"


def start(lab, folder, lifetime):
    """Returns once the lab is up; False if one was running already."""
    folder.mkdir(parents=True, exist_ok=True)
    kubeconfig = folder / KUBECONFIG
    with open(folder / _LOCK, "a+") as lock:
        if not _take(lock):
            return False
        if kubeconfig.exists():
            raise LabError(f"{kubeconfig} exists and is not a lab's. Choose another folder.")
        kubeconfig.unlink(missing_ok=True)  # The dangling link of a lab that was killed.
        reading, writing = os.pipe()
        if os.fork() == 0:
            try:
                os.close(reading)
                _keep(lab, kubeconfig, lock, open(writing, "w"), lifetime)  # noqa: SIM115
            finally:
                os._exit(0)
    os.close(writing)
    with open(reading) as pipe:
        report = pipe.read()
    if report != _UP:
        raise LabError(report or "The lab was stopped while it started.")
    return True


def stop(folder):
    """Returns once the lab is gone; False if none was running."""
    if not (folder / _LOCK).exists():
        return False
    with open(folder / _LOCK) as lock:
        running = not _take(lock)
        if running:
            os.kill(int(eventually(lock.read, "the lab to name its process")), signal.SIGTERM)
            eventually(lambda: _take(lock), "the lab to stop")
        (folder / _LOCK).unlink()
    return running


def _keep(lab, kubeconfig, lock, report, lifetime):
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):  # Ansible waits for every holder of a command's output.
        os.dup2(nowhere, stream)
    lock.truncate(0)
    print(os.getpid(), file=lock, flush=True)
    with contextlib.ExitStack() as stack:
        with report:
            try:
                stack.enter_context(lab)
            except Exception as error:
                report.write(str(error))
                return
            kubeconfig.symlink_to(lab.kubeconfig)
            stack.callback(kubeconfig.unlink, missing_ok=True)
            report.write(_UP)
        time.sleep(lifetime)


def _take(lock):
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
