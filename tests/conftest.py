import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of upstream CRDs, recordings and verdicts, which is not part of the project."""
    folder = os.environ.get("WARMPOOL_REFERENCE_DATA")
    if not folder:
        pytest.skip("WARMPOOL_REFERENCE_DATA does not name the reference data")
    return Path(folder)
