---
# Two clusters, reached by the contexts of one kubeconfig. `--limit 'staging*'` picks a cluster and its machines.
warmpool_clusters:
  hosts:
    staging:
      warmpool_context: staging
    production:
      warmpool_context: production
      # Add warmpool_cluster_uid, which the playbook status shows, and no task can ever act on another cluster.

machines:
  hosts:
    staging-node-1:
      warmpool_cluster: staging
      warmpool_node_name: node-1
    production-node-1:
      warmpool_cluster: production
      warmpool_node_name: node-1
    production-node-2:
      warmpool_cluster: production
      warmpool_node_name: node-2
  vars:
    warmpool_node_labels: {example.com/sandboxes: gvisor}
