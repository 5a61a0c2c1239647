---
galaxy_info:
  author: The warmpool.k8s maintainers
  description: Prepare and prove a host with NVIDIA GPUs
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - {name: Debian, versions: [all]}
    - {name: Ubuntu, versions: [all]}
    - {name: EL, versions: [all]}
dependencies: []
