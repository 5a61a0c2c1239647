---
- name: Report on the fleet
  warmpool.k8s.report:
    role_options: report/main  # That entry point's variables; see meta/argument_specs.yml.
  register: report_result

- name: Publish the job's artifacts
  ansible.builtin.set_stats:
    data:
      warmpool: >-
        {{ {'clusters': {inventory_hostname: report_result.report}} if 'warmpool_clusters' in group_names
           else report_result.report }}
    aggregate: "{{ 'warmpool_clusters' in group_names }}"
  when: lookup('warmpool.k8s.input', 'report_artifacts', default=true) | bool

- name: Require that everything is ready
  ansible.builtin.fail:
    msg: >-
      {{ report_result.report.message }}
      {{- (' Not ready: ' ~ __report_names[:5] | join(', ') ~ ('.' if __report_names | length <= 5 else ' and more.'))
          if __report_names else '' }}
  vars:
    __report_names: "{{ report_result.report.not_ready + report_result.report.nodes.not_ready }}"
  when:
    - lookup('warmpool.k8s.input', 'report_require_ready', default=false) | bool
    - not report_result.report.ready
