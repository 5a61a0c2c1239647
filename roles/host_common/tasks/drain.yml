---
- name: Drain the Nodes
  warmpool.k8s.node_drain:
    nodes: >-
      {{ query('warmpool.k8s.node_entries', [inventory_hostname],
               optional=not node_labels_require_node | default(true) | bool) }}
    force: "{{ warmpool_drain_force | default(false) }}"
    delete_emptydir_data: "{{ warmpool_drain_delete_emptydir_data | default(false) }}"
    wait_timeout: "{{ warmpool_drain_timeout | default(2100) }}"
  vars: {ansible_become: false}
  when: warmpool_drain | default(false) | bool
  delegate_to: localhost
