"""Each host role's molecule scenario: check mode on a bare host, converge, idempotence, verify and removal."""

import re
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("role", sorted(folder.name for folder in CHECKOUT.glob("roles/*_host")))
def test_scenario(role):
    done = subprocess.run(
        ["molecule", "test", "--scenario-name", role],
        cwd=CHECKOUT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    # Molecule itself passes a scenario whose playbook for a step is missing.
    assert re.findall(r"missing=(\d+)", re.sub(r"\x1b\[[\d;]*m", "", done.stdout)) == ["0"], done.stdout
