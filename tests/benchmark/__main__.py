"""`make benchmark`, or for some parts only, `make benchmark PARTS="peers scale"`."""

import sys
import tempfile
from pathlib import Path

from . import peers, scale, validation

PARTS = {"peers": peers.main, "scale": scale.main, "validation": lambda folder: validation.main()}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](Path(folder))
