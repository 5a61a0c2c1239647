"""Writes each task's result as a line of JSON, beside the ordinary output."""

import json
import os

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "results"

    def record(self, outcome, failed):
        modern = hasattr(outcome, "result")
        result = dict(outcome.result if modern else outcome._result)
        result["failed"] = failed
        result["warnings"] = [_text(warning) for warning in getattr(outcome, "warnings", result.get("warnings", ()))]
        host = outcome.host if modern else outcome._host
        with open(os.environ["WARMPOOL_TEST_RESULTS"], "a") as log:
            log.write(json.dumps({"task": outcome.task_name, "host": host.name, "result": result}, default=str) + "\n")

    def v2_runner_on_ok(self, result):
        self.record(result, failed=False)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self.record(result, failed=True)


def _text(warning):
    return warning.event.msg if hasattr(warning, "event") else str(warning)
