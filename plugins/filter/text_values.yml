---
DOCUMENTATION:
  name: text_values
  short_description: Turn a mapping's values into text
  version_added: 0.2.0
  description:
    - Booleans become V(true) and V(false), as a program's flags spell them.
    - Internal to the host roles. It may change in any release.
  author: The warmpool.k8s maintainers (@warmpool)
  options:
    _input:
      description: The mapping.
      type: dict
      required: true

EXAMPLES: |
  flags: "{{ {'debug': true} | warmpool.k8s.text_values }}"

RETURN:
  _value:
    description: The same keys, with text.
    type: dict
