---
warmpool_pools:
  - name: gvisor
    replicas: 1
    image: registry.example.com/ateom-gvisor:v2
    node_selector: {example.com/sandboxes: gvisor}
