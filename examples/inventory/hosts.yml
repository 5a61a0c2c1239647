---
# The lab's nodes are not machines, so they only get labels. Put real machines into the groups gvisor_hosts,
# microvm_hosts and gpu_hosts: `site` then prepares them, and labels their nodes by what it has proven.
all:
  hosts:
    node-1:
      warmpool_node_labels: {example.com/sandboxes: gvisor}
    node-2:
      warmpool_node_labels: {example.com/sandboxes: gvisor}
    kvm-1:
      warmpool_node_labels: {ate.dev/sandboxClass: microvm}
    gpu-1:
      warmpool_node_labels: {example.com/sandboxes: gpu}
