---
# To test a playbook of yours, replace this play with:
#   - name: Converge
#     ansible.builtin.import_playbook: ../../site.yml
- name: Converge
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Install Substrate's CRDs
      warmpool.k8s.crd:
        components: [substrate]

    - name: Keep two workers warm
      warmpool.k8s.workerpool:
        name: agents
        replicas: 2
        image: registry.example.com/ateom-gvisor:v1
        wait: true
