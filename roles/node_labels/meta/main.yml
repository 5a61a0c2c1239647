---
galaxy_info:
  author: The warmpool.k8s maintainers
  description: Label and taint Nodes from what their hosts proved, and from the inventory
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - {name: Debian, versions: [all]}
    - {name: Ubuntu, versions: [all]}
    - {name: EL, versions: [all]}
dependencies: []
