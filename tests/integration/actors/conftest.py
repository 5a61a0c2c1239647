from ansible_collections.warmpool.k8s.tests.support.actors import actor_api, make_pool, template  # noqa: F401
