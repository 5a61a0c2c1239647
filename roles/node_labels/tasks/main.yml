---
- name: Set the Nodes' labels and taints  # noqa: run-once[task] (one batch for all hosts is the point)
  warmpool.k8s.node:
    nodes: "{{ query('warmpool.k8s.node_entries', node_labels_hosts, settings=__node_labels_settings) }}"
    force: "{{ node_labels_force }}"
  vars:
    ansible_become: false  # The variable, since an inventory's would outrank the keyword.
    __node_labels_settings:
      state: "{{ node_labels_state }}"
      owner: "{{ node_labels_owner }}"
      require_node: "{{ node_labels_require_node }}"
      microvm_hosts: "{{ node_labels_microvm_hosts }}"
      microvm_taint: "{{ node_labels_microvm_taint }}"
      nvidia_keys: "{{ node_labels_nvidia_keys }}"
      substrate_version: "{{ node_labels_substrate_version }}"
  delegate_to: localhost
  run_once: true
