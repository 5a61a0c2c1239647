---
- name: Drain the Nodes
  warmpool.k8s.node_drain:
    role_options: host_common/drain
    nodes: "{{ query('warmpool.k8s.node_entries', [inventory_hostname], optional=not __host_common_require_node | bool) }}"
  vars: {ansible_become: false}
  when: host_common_drain | bool
  delegate_to: localhost
