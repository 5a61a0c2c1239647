---
- name: Drain the Nodes
  warmpool.k8s.node_drain:
    nodes: >-
      {{ query('warmpool.k8s.node_entries', [inventory_hostname],
               optional=not lookup('warmpool.k8s.input', 'node_labels_require_node', default=true) | bool) }}
    force: "{{ host_common_drain_force }}"
    delete_emptydir_data: "{{ host_common_drain_delete_emptydir_data }}"
    wait_timeout: "{{ host_common_drain_timeout }}"
  vars: {ansible_become: false}
  when: host_common_drain | bool
  delegate_to: localhost
