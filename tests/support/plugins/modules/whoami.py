#!/usr/bin/python
"""A cluster module for tests: who the server takes us for."""

from ansible_collections.warmpool.k8s.plugins.module_utils.common.model import Api
from ansible_collections.warmpool.k8s.plugins.module_utils.entry.module import ClusterModule

REVIEWS = Api("authentication.k8s.io", "v1", "SelfSubjectReview", "selfsubjectreviews", False)


def run(task):
    review = {"apiVersion": REVIEWS.api_version, "kind": REVIEWS.kind, "metadata": {}}
    return {"user": task.client.create(REVIEWS, review)["status"]["userInfo"]}


MODULE = ClusterModule({}, run)

if __name__ == "__main__":
    MODULE.main()
