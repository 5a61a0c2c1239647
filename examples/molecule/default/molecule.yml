---
# Tests a playbook against the lab of warmpool.k8s: a real Kubernetes control plane that needs no Docker, root or GPU.
dependency:
  name: galaxy
  enabled: false
prerun: false
ansible:
  env:
    KUBECONFIG: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/kubeconfig
    K8S_AUTH_KUBECONFIG: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/kubeconfig
    # Inherited from your shell, these would lead the test to another cluster.
    K8S_AUTH_HOST: ""
    K8S_AUTH_CONTEXT: ""
    K8S_AUTH_API_KEY: ""
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
