---
DOCUMENTATION:
  name: nearest_drivers
  short_description: Find the driver versions on both sides of one
  version_added: 0.2.0
  description:
    - Compares the parts as numbers.
    - Internal to the host roles. It may change in any release.
  author: The warmpool.k8s maintainers (@warmpool)
  positional: version
  options:
    _input:
      description: The versions to choose from.
      type: list
      required: true
    version:
      description: A version, or a branch.
      type: str
      required: true

EXAMPLES: |
  nearest: "{{ ['580.65.06', '580.105.08'] | warmpool.k8s.nearest_drivers('580.95.05') }}"

RETURN:
  _value:
    description: The next older and the next newer version, as far as there are any.
    type: list
