---
galaxy_info:
  author: The warmpool.k8s maintainers
  description: Bring pools, datasets, runtimes and compute domains to proven readiness
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
