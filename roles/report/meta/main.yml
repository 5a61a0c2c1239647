---
galaxy_info:
  author: The warmpool.k8s maintainers
  description: The fleet's state as a table, job artifacts and an HTML page
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - {name: GenericLinux, versions: [all]}
dependencies: []
