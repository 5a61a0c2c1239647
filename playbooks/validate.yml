---
# Inputs are those of the playbook workloads, and the warmpool_validate_* variables below.
- name: Validate the workloads
  hosts: localhost
  gather_facts: false
  tags: [validate]
  tasks:
    - name: Check the manifests and variables
      warmpool.k8s.validate:
        src: "{{ warmpool_manifests | default([]) or omit }}"
        definitions: "{{ warmpool_definitions | default([]) or omit }}"
        sandbox_configs: "{{ warmpool_sandbox_configs | default([]) }}"
        pools: "{{ warmpool_pools | default([]) }}"
        datasets: "{{ warmpool_datasets | default([]) }}"
        runtimes: "{{ warmpool_runtimes | default([]) }}"
        compute_domains: "{{ warmpool_compute_domains | default([]) }}"
        namespace: "{{ warmpool_namespace | default('') or omit }}"
        crds: "{{ warmpool_validate_crds | default([]) }}"
        cluster: "{{ warmpool_validate_cluster | default(false) }}"
        strict: "{{ warmpool_validate_strict | default(false) }}"
        junit: "{{ warmpool_validate_junit | default('') or omit }}"
        create_namespaces: true
        show: true
      register: warmpool_validation
      # A failed task would print every finding again, as one line of JSON.
      failed_when: warmpool_validation.summary is not defined

    - name: Fail on the findings above
      ansible.builtin.fail:
        msg: "{{ warmpool_validation.summary }}"
      when: warmpool_validation.failure is defined
