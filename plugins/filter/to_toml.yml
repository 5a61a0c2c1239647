---
DOCUMENTATION:
  name: to_toml
  short_description: Write a value as TOML
  version_added: 0.2.0
  description:
    - Text is quoted and escaped, so that it stays one value.
    - Internal to the host roles. It may change in any release.
  author: The warmpool.k8s maintainers (@warmpool)
  options:
    _input:
      description: The value.
      type: raw
      required: true

EXAMPLES: |
  line: "debug-log = {{ '/var/log/runsc' | warmpool.k8s.to_toml }}"

RETURN:
  _value:
    description: The TOML.
    type: str
