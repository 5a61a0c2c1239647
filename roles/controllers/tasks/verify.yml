---
# Not `helm --wait`, which passes with no plugin pod. A change that check mode left unmade cannot be proven.
- name: Wait until the controllers pass their checks
  warmpool.k8s.preflight:
    systems: "{{ controllers_result.health.systems }}"
    skip: "{{ controllers_result.health.skip }}"
  register: controllers_health
  until: controllers_health is succeeded or controllers_health.checks is not defined
  retries: "{{ 1 if ansible_check_mode else [controllers_wait_timeout | int // 5, 1] | max }}"
  delay: 5
  when:
    - controllers_result.health.systems | default([]) | length > 0
    - not (ansible_check_mode and controllers_result is changed)
