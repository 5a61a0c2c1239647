---
warmpool_pools:
  - name: gvisor
    replicas: 3
    image: registry.example.com/ateom-gvisor:v1
    node_selector: {example.com/sandboxes: gvisor}
