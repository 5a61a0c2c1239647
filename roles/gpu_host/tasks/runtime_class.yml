---
# k3s and the GPU Operator write a class of the same name. Theirs is never changed or deleted: with our node selector,
# their pods would run only on the Nodes that we label.
- name: RuntimeClass | Write or delete the class nvidia, unless it is someone else's
  delegate_to: localhost
  vars: {ansible_become: false}
  block:
    - name: RuntimeClass | Compare the cluster's class with ours
      warmpool.k8s.apply:
        definitions: ["{{ __gpu_host_runtime_class }}"]
      check_mode: true
      diff: false
      changed_when: false
      register: __gpu_host_compared

    - name: RuntimeClass | Write a missing class, or delete ours
      warmpool.k8s.apply:
        definitions: ["{{ __gpu_host_runtime_class }}"]
        state: "{{ gpu_host_state }}"
      when: __gpu_host_compared.resources[0].action == ('create' if gpu_host_state == 'present' else 'none')
