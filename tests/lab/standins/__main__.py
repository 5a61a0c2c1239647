"""Run the named stand-ins against a lab: SERVER CA_FILE NAME..."""

import os
import sys

from ..api import Api
from .kubelet import Kubelet
from .loop import Loop
from .substrate import Substrate

STANDINS = {"kubelet": Kubelet, "substrate": Substrate}

if __name__ == "__main__":
    server, ca_file, *names = sys.argv[1:]
    loop = Loop(Api(server, ca_file, os.environ["WARMPOOL_LAB_TOKEN"]))
    loop.run([STANDINS[name](loop) for name in names if name in STANDINS])
