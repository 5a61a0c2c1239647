---
__host_common_is_supported: >-
  {{ ansible_facts.get('effective_user_id') == 0
     and ansible_facts.get('os_family') in ['Debian', 'RedHat']
     and ansible_facts.get('architecture') in ['x86_64', 'aarch64'] }}
