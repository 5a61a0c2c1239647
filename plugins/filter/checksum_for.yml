---
DOCUMENTATION:
  name: checksum_for
  short_description: Pick the checksum for an architecture
  version_added: 0.2.0
  description:
    - A checksum variable holds one checksum, or a mapping with one for each architecture.
    - Internal to the host roles. It may change in any release.
  author: The warmpool.k8s maintainers (@warmpool)
  positional: architecture
  options:
    _input:
      description: The variable's value.
      type: raw
      required: true
    architecture:
      description: V(x86_64) or V(aarch64).
      type: str
      required: true

EXAMPLES: |
  checksum: "{{ gvisor_host_checksum | warmpool.k8s.checksum_for('x86_64') }}"

RETURN:
  _value:
    description: The checksum, or empty text.
    type: str
