---
# The site playbook on examples/, against the lab. Run it from the checkout's root: tests/run molecule test
dependency:
  name: galaxy
  enabled: false
prerun: false
ansible:
  env:
    K8S_AUTH_KUBECONFIG: ${MOLECULE_EPHEMERAL_DIRECTORY}/lab/kubeconfig
    K8S_AUTH_HOST: ""
  executor:
    args:
      ansible_playbook: ["--inventory=${MOLECULE_PROJECT_DIRECTORY}/examples/inventory"]
  playbooks:
    create: ${MOLECULE_PROJECT_DIRECTORY}/examples/molecule/default/create.yml
    converge: ${MOLECULE_PROJECT_DIRECTORY}/playbooks/site.yml
    destroy: ${MOLECULE_PROJECT_DIRECTORY}/examples/molecule/default/destroy.yml
scenario:
  test_sequence: [create, check, converge, idempotence, verify, destroy]
