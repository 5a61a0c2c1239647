---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release. It brings Agent Substrate's WorkerPools,
        Fluid's Datasets and Runtimes and NVIDIA's ComputeDomains to proven readiness,
        prepares the hosts under them, and names the cause of every stall.
    fragments:
      - first.yml
    modules:
      - description: Apply many manifests in one task
        name: apply
        namespace: ''
      - description: Say how many workers of a pool fit on which nodes, and why not
          on the others
        name: capacity_info
        namespace: ''
      - description: Manage an NVIDIA ComputeDomain
        name: compute_domain
        namespace: ''
      - description: List NVIDIA ComputeDomains with their readiness and cliques
        name: compute_domain_info
        namespace: ''
      - description: Put one owner's handlers into the running containerd, or leave
          it as it was
        name: containerd_handlers
        namespace: ''
      - description: Manage one runtime handler in containerd's configuration
        name: containerd_runtime
        namespace: ''
      - description: Install, change and remove CRDs without losing data
        name: crd
        namespace: ''
      - description: Manage a Fluid Dataset
        name: dataset
        namespace: ''
      - description: Probe what a host can run
        name: host_facts
        namespace: ''
      - description: Keep one owner's packages at pinned versions, and undo them
        name: host_packages
        namespace: ''
      - description: Install a checksummed release on a host, whole or not at all
        name: host_release
        namespace: ''
      - description: Keep one owner's kernel settings and files on a host, and undo
          them
        name: host_settings
        namespace: ''
      - description: Set the labels and taints of many nodes
        name: node
        namespace: ''
      - description: Drain nodes for maintenance, and give them back
        name: node_drain
        namespace: ''
      - description: Report on pools, runtimes, datasets, compute domains, cliques
          and nodes
        name: report
        namespace: ''
      - description: Manage a Fluid Runtime
        name: runtime
        namespace: ''
      - description: List Fluid Runtimes with their readiness
        name: runtime_info
        namespace: ''
      - description: Manage an Agent Substrate SandboxConfig
        name: sandbox_config
        namespace: ''
      - description: Find what is wrong with manifests, with no cluster
        name: validate
        namespace: ''
      - description: Wait until objects of mixed kinds are ready or gone
        name: wait
        namespace: ''
      - description: Manage an Agent Substrate WorkerPool
        name: workerpool
        namespace: ''
      - description: List Agent Substrate WorkerPools with their readiness
        name: workerpool_info
        namespace: ''
    plugins:
      filter:
        - description: Rewrite a WorkerPool manifest for another API generation
          name: convert_workerpool
          namespace: null
        - description: Work out a host role's tasks from its variables and the host's
            facts
          name: host_plan
          namespace: null
      inventory:
        - description: A cluster's Nodes as hosts, grouped by what they have proven
          name: nodes
          namespace: null
      lookup:
        - description: Describe inventory hosts as entries for the modules node and
            node\_drain
          name: node_entries
          namespace: null
    release_date: '2026-12-25'
