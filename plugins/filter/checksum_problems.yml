---
DOCUMENTATION:
  name: checksum_problems
  short_description: Say what is wrong with checksum variables
  version_added: 0.2.0
  description:
    - Finds a value that is no SHA-256 or SHA-512 checksum, and a mapping that lacks the architecture.
    - Internal to the host roles. It may change in any release.
  author: The warmpool.k8s maintainers (@warmpool)
  positional: architecture
  options:
    _input:
      description: The variables' values by name.
      type: dict
      required: true
    architecture:
      description: V(x86_64) or V(aarch64).
      type: str
      required: true

EXAMPLES: |
  problems: "{{ {'gvisor_host_checksum': 'abc'} | warmpool.k8s.checksum_problems('x86_64') }}"

RETURN:
  _value:
    description: A sentence for each problem.
    type: list
