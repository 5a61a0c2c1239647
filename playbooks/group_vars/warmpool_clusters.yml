---
# A cluster is no machine to log in to: its tasks run on the controller, whatever the inventory says for `all`.
ansible_connection: local
ansible_python_interpreter: "{{ ansible_playbook_python }}"
ansible_become: false
