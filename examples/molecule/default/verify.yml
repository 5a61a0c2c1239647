---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Require that the pool is ready now
      warmpool.k8s.wait:
        resources:
          - kind: WorkerPool
            name: agents
        wait_timeout: 0

    - name: Read the pool
      warmpool.k8s.workerpool_info:
        name: agents
      register: pools

    - name: Require two workers
      ansible.builtin.assert:
        that: pools.resources[0].readiness.ready == 2
