---
# Include once to record the host's files, and later to require that they are the same again.
- name: Compare the host's files with the first time
  ansible.builtin.shell: |
    sh >/root/footprint.now <<'END'
    {{ lookup('ansible.builtin.file', playbook_dir ~ '/../../../tests/hosts/footprint') }}
    END
    [ -e /root/footprint ] || cp /root/footprint.now /root/footprint
    diff /root/footprint /root/footprint.now
  changed_when: false
