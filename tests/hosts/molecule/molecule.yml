---
# The host roles' scenarios link to this file. Each brings prepare.yml, converge.yml, verify.yml and side_effect.yml (removal).
dependency: {name: galaxy, enabled: false}
prerun: false
ansible:
  executor:
    args:
      ansible_playbook: ["--inventory=${MOLECULE_PROJECT_DIRECTORY}/tests/hosts/molecule/inventory"]
  playbooks:
    create: ${MOLECULE_PROJECT_DIRECTORY}/tests/hosts/molecule/create.yml
    destroy: ${MOLECULE_PROJECT_DIRECTORY}/tests/hosts/molecule/destroy.yml
scenario:
  test_sequence: [create, prepare, check, converge, idempotence, verify, side_effect, destroy]
