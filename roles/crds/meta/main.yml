---
galaxy_info:
  author: The warmpool.k8s maintainers
  description: Install the CRDs of Substrate, Fluid and NVIDIA's DRA driver
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
