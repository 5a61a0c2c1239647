---
DOCUMENTATION:
  name: each_as
  short_description: Wrap each item of a list in a mapping
  version_added: 0.2.0
  description:
    - Turns a list of names into the list of mappings that a module's option takes.
    - Internal to the host roles. It may change in any release.
  author: The warmpool.k8s maintainers (@warmpool)
  positional: key
  options:
    _input:
      description: The items.
      type: list
      required: true
    key:
      description: The key under which each item goes.
      type: str
      required: true

EXAMPLES: |
  modules: "{{ ['tun', 'veth'] | warmpool.k8s.each_as('name') }}"

RETURN:
  _value:
    description: A mapping with one key for each item.
    type: list
