---
- name: Drift | Compare the cluster with the inputs
  warmpool.k8s.drift:
    role_options: workloads/drift
    show: true
  register: workloads_result

- name: Drift | Publish the job's artifacts
  ansible.builtin.set_stats:
    data:
      warmpool_drift: >-
        {{ {'clusters': {inventory_hostname: workloads_result.drift}} if 'warmpool_clusters' in group_names
           else workloads_result.drift }}
    aggregate: "{{ 'warmpool_clusters' in group_names }}"

- name: Drift | Fail on the differences above
  ansible.builtin.fail:
    msg: "{{ workloads_result.summary }}"
  when: workloads_result.drifted
