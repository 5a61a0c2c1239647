---
# Prepares gvisor_hosts, microvm_hosts and gpu_hosts in batches, and labels every host's Node. See docs/nodes.md.
- name: Prepare the hosts
  hosts: "{{ query('warmpool.k8s.machines', 'gvisor_hosts', 'microvm_hosts', 'gpu_hosts') }}"
  serial: "{{ lookup('warmpool.k8s.input', 'warmpool_batch_size', default=[1, '25%']) }}"
  become: true
  gather_facts: false
  tags: [hosts]
  vars:
    __warmpool_removes: "{{ lookup('warmpool.k8s.input', 'warmpool_host_state', default='present') == 'absent' }}"
    __warmpool_drains: "{{ lookup('warmpool.k8s.input', 'warmpool_drain', default=false) | bool }}"
    __warmpool_state_dir: "{{ lookup('warmpool.k8s.input', 'warmpool_state_dir', default='/var/lib/ateom-gvisor') }}"
  tasks:
    # Before the drain, so that the Node of an unreachable host is never drained.
    - name: Gather the hosts' facts, names and addresses
      warmpool.k8s.host_facts: &facts
        gather_subset: ["!all", "!min", distribution, platform, user, network]
        nvidia_smi: "{{ lookup('warmpool.k8s.input', 'warmpool_nvidia_smi', default=omit) }}"
        state_dir: "{{ lookup('warmpool.k8s.input', 'gvisor_host_state_dir', default=__warmpool_state_dir) }}"
      register: __warmpool_gathered
      tags: [prepare, labels]

    - name: Drain the Nodes if asked to
      ansible.builtin.include_role:
        name: warmpool.k8s.host_common
        tasks_from: drain
        apply: {tags: [prepare, cluster]}
      when: lookup('warmpool.k8s.input', 'warmpool_drain', default=false) is not false  # The role checks the value.
      tags: [prepare, cluster]

    - name: Run the host roles
      tags: [prepare]
      block:
        - name: Run the role of each group that the host is in
          ansible.builtin.include_role:
            name: warmpool.k8s.{{ __warmpool_group[:-1] }}
            apply: {tags: [prepare]}
          vars:
            # Each role leaves fresh facts for the next. A drain may have taken half an hour.
            host_common_has_fresh_facts: "{{ __warmpool_gathered is defined and not __warmpool_drains }}"
          # The driver comes first, since gVisor's nvproxy checks it. Removal goes the other way.
          loop: >-
            {{ ['gpu_hosts', 'gvisor_hosts', 'microvm_hosts'][:: -1 if __warmpool_removes else 1]
               | select('in', group_names) | list }}
          loop_control:
            loop_var: __warmpool_group
            extended: true  # Else Ansible merges the hosts' loops, and a host may get its roles in another's order.
      rescue:
        # The host goes on for now, so that its Node loses the labels that no longer hold.
        - name: Note the failure
          ansible.builtin.set_fact:
            __warmpool_failure: "{{ ansible_failed_result.msg | default('See its failed task above.') }}"

        - name: Gather the facts again
          warmpool.k8s.host_facts: *facts

    - name: Label the Nodes  # noqa: run-once[task] (one task serves the batch)
      ansible.builtin.import_role: {name: warmpool.k8s.node_labels}
      vars:
        node_labels_microvm_hosts: "{{ groups.microvm_hosts | default([]) }}"
      run_once: true
      tags: [labels, cluster]

    # Also without warmpool_drain: the cordon may be from an earlier run that failed.
    - name: Uncordon the Nodes that this playbook cordoned  # noqa: run-once[task] (one task serves the batch)
      warmpool.k8s.node_drain:
        nodes: "{{ query('warmpool.k8s.node_entries', item.machines, optional=true) }}"
        state: uncordoned
      loop: "{{ query('warmpool.k8s.machines_by_cluster', __warmpool_prepared) }}"
      loop_control: {label: "{{ item.cluster }}"}
      vars:
        warmpool_cluster: "{{ item.cluster }}"
        ansible_become: false
        __warmpool_prepared: >-
          {{ ansible_play_batch | map('extract', hostvars) | selectattr('__warmpool_failure', 'undefined')
             | map(attribute='inventory_hostname') | list }}
      delegate_to: localhost
      run_once: true
      tags: [prepare, cluster]

    - name: Fail the hosts that could not be prepared
      ansible.builtin.fail:
        msg: >-
          {{ __warmpool_failure }}{{ ' Its Node stays cordoned until a run succeeds.'
                                     if __warmpool_drains and not ansible_check_mode else '' }}
      when: __warmpool_failure is defined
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
  hosts: "{{ query('warmpool.k8s.machines', 'all', '!gvisor_hosts', '!microvm_hosts', '!gpu_hosts') }}"
  gather_facts: false
  tags: [hosts, labels, cluster]
  tasks:
    - name: Label the Nodes  # noqa: run-once[task] (one task serves all hosts)
      ansible.builtin.import_role: {name: warmpool.k8s.node_labels}
      vars:
        node_labels_microvm_hosts: []
      run_once: true
