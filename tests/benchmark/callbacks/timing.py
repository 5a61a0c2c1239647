"""Writes when each task starts and ends, and whether it changed anything."""

import json
import os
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
        with open(os.environ["WARMPOOL_TIMINGS"], "a") as log:
            log.write(json.dumps(record) + "\n")
