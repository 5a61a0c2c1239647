---
galaxy_info:
  author: The warmpool.k8s maintainers
  description: Install, upgrade and remove Fluid and NVIDIA's DRA driver from their own Helm charts
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
