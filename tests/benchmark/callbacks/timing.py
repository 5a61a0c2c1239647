"""Writes when each task starts and ends, whether it changed anything, and the workers' peak memory."""

import json
import os
import resource
import time

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "timing"

    def v2_playbook_on_task_start(self, task, is_conditional):
        self.started = time.time()

    def v2_runner_on_ok(self, result):
        record = {"task": result.task_name, "start": self.started, "end": time.time(), "changed": result.is_changed()}
        _log(record)

    def v2_playbook_on_stats(self, stats):
        # The workers are this process's children. Its own peak would be that of the benchmark, which forked it.
        _log({"workers_mb": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024})


def _log(record):
    with open(os.environ["WARMPOOL_TIMINGS"], "a") as log:
        log.write(json.dumps(record) + "\n")
