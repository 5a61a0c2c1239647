---
# Every cluster module at work, after `site` has run on examples/inventory. Task names start with the module's.
- name: Tour the modules
  hosts: localhost
  gather_facts: false
  vars:
    pool: {name: tour, replicas: 1, image: "registry.example.com/ateom-gvisor:v1", node_selector: {example.com/sandboxes: gvisor}}
    typo: {apiVersion: ate.dev/v1alpha1, kind: WorkerPool, metadata: {name: typo}, spec: {replica: 1, ateomImage: x}}
  module_defaults:
    group/warmpool.k8s.cluster:
      kubeconfig: "{{ lookup('env', 'KUBECONFIG') }}"
  tasks:
    - name: crd | Keep the bundled ones
      warmpool.k8s.crd: {components: [substrate]}
    - name: validate | Check a pool
      warmpool.k8s.validate: {namespace: agents, pools: ["{{ pool }}"], cluster: true}
    - name: capacity_info | Ask for room
      warmpool.k8s.capacity_info: {namespace: agents, pools: ["{{ pool }}"]}
    - name: apply | Create the pool
      warmpool.k8s.apply: {namespace: agents, pools: ["{{ pool }}"]}
    - name: wait | See it ready
      warmpool.k8s.wait: {resources: [{kind: WorkerPool, name: tour, namespace: agents}]}
    - name: workerpool | Remove it
      warmpool.k8s.workerpool: {namespace: agents, name: tour, state: absent, wait: true}
    - name: workerpool | Find another as it should be
      warmpool.k8s.workerpool: {namespace: agents, name: gvisor, replicas: "3", wait: true}
    - name: workerpool_info | List pools
      warmpool.k8s.workerpool_info: {all_namespaces: true}
    - name: sandbox_config | Keep a config
      warmpool.k8s.sandbox_config: {name: gvisor, default: true}
    - name: dataset | Keep a Dataset
      warmpool.k8s.dataset: {namespace: agents, name: models, placement: Shared, wait: true}
    - name: runtime | Keep its Runtime
      warmpool.k8s.runtime: {namespace: agents, name: models, engine: vineyard, replicas: 2, wait: true}
    - name: runtime_info | List Runtimes
      warmpool.k8s.runtime_info: {namespace: agents}
    - name: compute_domain | Keep a domain
      warmpool.k8s.compute_domain: {namespace: agents, name: training, claim_template: training-channel, wait: true}
    - name: compute_domain_info | List domains
      warmpool.k8s.compute_domain_info: {namespace: agents}
    - name: node | Rehearse a label
      warmpool.k8s.node: {owner: tour, nodes: [{name: node-1, labels: {example.com/rack: 7}}]}
      check_mode: true
    - name: node_drain | Rehearse a drain
      warmpool.k8s.node_drain: {nodes: [{name: node-1}]}
      check_mode: true
    - name: report | Sum it up
      warmpool.k8s.report: {html: "{{ report_file }}"}

    - name: Be refused
      ignore_errors: true  # noqa: ignore-errors
      tags: [refusals]
      block:
        - name: validate | Refuse a typo
          warmpool.k8s.validate: {definitions: "{{ typo }}"}
        - name: apply | Refuse a typo
          warmpool.k8s.apply: {definitions: "{{ typo }}"}
        - name: crd | Refuse to delete pools
          warmpool.k8s.crd: {components: [substrate], state: absent}
        - name: workerpool | Refuse to remove workers
          warmpool.k8s.workerpool: {namespace: agents, name: gvisor, replicas: 1, allow_disruption: false}
        - name: wait | Refuse to call nothing ready
          warmpool.k8s.wait: {resources: [{kind: WorkerPool, name: missing, namespace: agents}], wait_timeout: 0}
