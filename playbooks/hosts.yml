---
# Prepares gvisor_hosts, microvm_hosts and gpu_hosts in batches, and labels every host's Node. See docs/nodes.md.
- name: Prepare the hosts
  # Only groups that exist are named, since Ansible warns of each that does not.
  hosts: "{{ ['gvisor_hosts', 'microvm_hosts', 'gpu_hosts'] | select('in', groups) | list or '!all' }}"
  serial: "{{ warmpool_batch_size | default([1, '25%'], true) }}"
  become: true
  gather_facts: false
  tags: [hosts]
  tasks:
    # This comes first, so that the Node of an unreachable host is never drained.
    - name: Learn the hosts' names and addresses
      ansible.builtin.setup:
        gather_subset: ["!all", "!min", distribution, platform, user, network]
      tags: [prepare, labels]

    - name: Drain the Nodes if asked to
      ansible.builtin.import_role: {name: warmpool.k8s.host_common, tasks_from: drain}
      tags: [prepare, cluster]

    - name: Run the host roles
      tags: [prepare]
      block:
        - name: Run the role of each group that the host is in
          ansible.builtin.include_role:
            name: warmpool.k8s.{{ __warmpool_kind }}_host
            apply: {tags: [prepare]}
          # The driver comes first, since gVisor's nvproxy checks it. Removal goes the other way.
          loop: "{{ ['gpu', 'gvisor', 'microvm'][:: -1 if warmpool_host_state | default('') == 'absent' else 1] }}"
          loop_control: {loop_var: __warmpool_kind}
          when: __warmpool_kind ~ '_hosts' in group_names

        - name: Note the success
          ansible.builtin.set_fact: {__warmpool_outcome: prepared}
      rescue:
        # The host goes on for now, so that its Node loses the labels that no longer hold.
        - name: Note the failure
          ansible.builtin.set_fact:
            __warmpool_outcome: failed
            __warmpool_failure: "{{ ansible_failed_result.msg | default('See its failed task above.') }}"

    - name: Gather the facts of hosts that no role has just proven
      warmpool.k8s.host_facts:
        nvidia_smi: "{{ warmpool_nvidia_smi | default(omit, true) }}"
        state_dir: "{{ gvisor_host_state_dir | default(warmpool_state_dir) | default(omit) }}"
      when: __warmpool_outcome | default('') != 'prepared'
      tags: [labels]

    - name: Label the Nodes  # noqa: run-once[task] (one task serves the batch)
      ansible.builtin.import_role: {name: warmpool.k8s.node_labels}
      vars:
        node_labels_microvm_hosts: "{{ groups.microvm_hosts | default([]) }}"
      run_once: true
      tags: [labels, cluster]

    # Also without warmpool_drain: the cordon may be from an earlier run that failed.
    - name: Uncordon the Nodes that this playbook cordoned  # noqa: run-once[task] (one task serves the batch)
      warmpool.k8s.node_drain:
        nodes: "{{ query('warmpool.k8s.node_entries', __warmpool_sound, optional=true) }}"
        state: uncordoned
      vars:
        ansible_become: false
        __warmpool_sound: >-
          {{ ansible_play_batch | map('extract', hostvars) | selectattr('__warmpool_outcome', 'eq', 'prepared')
             | map(attribute='inventory_hostname') | list }}
      delegate_to: localhost
      run_once: true
      tags: [prepare, cluster]

    - name: Fail the hosts that could not be prepared
      ansible.builtin.fail:
        msg: >-
          {{ __warmpool_failure }}{{ ' Its Node stays cordoned until a run succeeds.'
                                     if warmpool_drain | default(false) | bool and not ansible_check_mode else '' }}
      when: __warmpool_outcome | default('') == 'failed'
      tags: [prepare]

    - name: Stop after a failure  # noqa: run-once[task] (one task serves the batch)
      ansible.builtin.fail:
        msg: >-
          The run stops here, because {{ ansible_play_hosts_all | difference(ansible_play_hosts) | join(', ') }} failed
          or could not be reached. Later batches were not touched, and a drained Node that failed stays cordoned.
          Fix the cause and run again, or leave the host out with --limit.
      when: ansible_play_hosts | length < ansible_play_hosts_all | length
      run_once: true
      tags: [prepare, labels]

- name: Label the Nodes of the other hosts from the inventory
  hosts: >-
    {{ ['all'] + ['gvisor_hosts', 'microvm_hosts', 'gpu_hosts'] | select('in', groups)
       | map('regex_replace', '^', '!') | list }}
  gather_facts: false
  tags: [hosts, labels, cluster]
  tasks:
    - name: Label the Nodes  # noqa: run-once[task] (one task serves all hosts)
      ansible.builtin.import_role: {name: warmpool.k8s.node_labels}
      vars:
        node_labels_microvm_hosts: []
      run_once: true
