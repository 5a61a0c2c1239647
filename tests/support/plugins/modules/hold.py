#!/usr/bin/python
"""A cluster module for tests: it keeps two ConfigMaps until it is stopped, and removes them in a `finally` block."""

import time

from ansible_collections.warmpool.k8s.plugins.module_utils.common.model import Api
from ansible_collections.warmpool.k8s.plugins.module_utils.entry.module import ClusterModule

CONFIG_MAPS = Api("", "v1", "ConfigMap", "configmaps")


def run(task):
    held = []
    try:
        for name in ("held-1", "held-2"):
            held.append(task.client.create(CONFIG_MAPS, {"metadata": {"name": name, "namespace": task.namespace}}))
        task.client.text("/healthz")
        time.sleep(120)
    finally:
        task.client.each(lambda obj: task.client.delete(CONFIG_MAPS, obj), held)
    return {}


MODULE = ClusterModule({"namespace": {"type": "str"}}, run)

if __name__ == "__main__":
    MODULE.main()
