---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Require that everything is ready now
      warmpool.k8s.wait:
        resources:
          - {kind: WorkerPool, all_namespaces: true}
          - {kind: VineyardRuntime, all_namespaces: true}
          - {kind: Dataset, all_namespaces: true}
          - {kind: ComputeDomain, all_namespaces: true}
        wait_timeout: 0
      register: proven

    - name: Require every object of the inventory
      ansible.builtin.assert:
        that: proven.resources | map(attribute='name') | sort == wanted | map(attribute='name') | sort
      vars:
        wanted: "{{ warmpool_pools + warmpool_runtimes + warmpool_datasets + warmpool_compute_domains }}"

    - name: Read the pools
      warmpool.k8s.workerpool_info:
        namespace: "{{ warmpool_namespace }}"
      register: pools

    - name: Require each pool's number of workers
      ansible.builtin.assert:
        that: pools.resources | map(attribute='readiness.ready') | list == wanted
      vars:
        wanted: "{{ warmpool_pools | sort(attribute='name') | map(attribute='replicas') | list }}"
