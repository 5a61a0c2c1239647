"""Whole playbooks, with Ansible's start: what a user waits for."""

import json
import statistics
from contextlib import ExitStack

import yaml

from ..lab.lab import Lab
from ..lab.nodes import fleet
from ..support.lab_fixtures import bundled_crds
from .harness import IMAGE, Bench, pool_options, pools, table

ROUNDS = 3
COUNT = 500
CLUSTERS = 10
MANY = 5000


def main(folder):
    with Lab(crds=bundled_crds(), nodes=fleet(), standins=("substrate",), scheduler=False) as lab:
        bench = Bench(lab, folder)
        rows = list(_site(bench))
    table(("Work", "Time", "CPU time", "Against", "Ratio", "Target"), *rows)
    with Lab(crds=bundled_crds("substrate"), standins=(), controller_manager=False, scheduler=False) as lab:
        table((f"`workloads --check`, {MANY:,} new pools", "CPU time", "Peak memory"), *_forms(Bench(lab, folder)))
