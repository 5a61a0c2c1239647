---
- name: Label each cluster's Nodes  # noqa: run-once[task] (one batch for all hosts is the point)
  ansible.builtin.include_tasks: cluster.yml
  loop: "{{ query('warmpool.k8s.machines_by_cluster', node_labels_hosts) }}"
  loop_control:
    loop_var: __node_labels_batch
    label: "{{ __node_labels_batch.cluster }}"
  run_once: true
