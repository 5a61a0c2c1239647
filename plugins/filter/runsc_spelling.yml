---
DOCUMENTATION:
  name: runsc_spelling
  short_description: Spell an NVIDIA driver's version as runsc does
  version_added: 0.2.0
  description:
    - runsc prints three parts of at least two digits, so that NVIDIA's V(595.80) is V(595.80.00).
    - Internal to the host roles. It may change in any release.
  author: The warmpool.k8s maintainers (@warmpool)
  options:
    _input:
      description: The version.
      type: str
      required: true

EXAMPLES: |
  listed_as: "{{ '595.80' | warmpool.k8s.runsc_spelling }}"

RETURN:
  _value:
    description: The version in three parts.
    type: str
