---
# Gives the scenario your project's inventory and vault. Merge it into default/molecule.yml, or name it with
# `molecule --base-config molecule/with-inventory.yml test`.
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/inventory
        - --extra-vars=@${MOLECULE_PROJECT_DIRECTORY}/secrets/test.yml
        - --vault-password-file=${MOLECULE_PROJECT_DIRECTORY}/.vault-password
