---
- name: Put nouveau's blacklist into the initramfs, or take it out  # noqa: no-handler (it must precede the reboot)
  ansible.builtin.shell: |
    if command -v update-initramfs; then
        update-initramfs -u -k all
    elif command -v dracut; then
        dracut --force --regenerate-all
    fi
  changed_when: true
  when: __gpu_host_files.changed_paths | select('search', 'nouveau') | list | length > 0
