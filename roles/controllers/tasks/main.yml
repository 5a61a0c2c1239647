---
# Included, not imported: with no controllers to manage, a run pays for one skipped task and needs no kubernetes.core.
- name: Converge the controllers
  ansible.builtin.include_tasks: converge.yml
  when: controllers_releases | length > 0
