---
# Written for release 0.1.0. Do not bring it up to date.
- name: Set up the example fleet
  ansible.builtin.import_playbook: warmpool.k8s.site

- name: Leave every other kind of mark
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Store a set
      warmpool.k8s.apply:
        set: tools
        prune: true
        definitions:
          - {apiVersion: v1, kind: ConfigMap, metadata: {name: kept, namespace: agents}, data: {one: "1", two: "2"}}
          - {apiVersion: v1, kind: Secret, metadata: {name: login, namespace: default}, stringData: {user: ann}}
          - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: tools}}

    - name: Store a pool by its module
      warmpool.k8s.workerpool:
        name: single
        namespace: agents
        image: registry.example.com/ateom-gvisor:v1
        initial_replicas: 1
        labels: {team: search}
        wait: true

    - name: Mark a node
      warmpool.k8s.node:
        owner: platform
        nodes:
          - name: spare
            labels: {example.com/rack: 7}
            taints: ["example.com/reserved=yes:NoSchedule"]

    - name: Cordon it
      warmpool.k8s.node_drain:
        nodes: [{name: spare}]
