---
- name: Report on the fleet
  warmpool.k8s.report:
    namespaces: "{{ report_namespaces }}"
    label_selector: "{{ report_label_selector }}"
    systems: "{{ report_systems }}"
    min_ready: "{{ omit if report_min_ready in ['', none] else report_min_ready }}"
    show: "{{ report_table }}"
    rows: "{{ report_rows }}"
    html: "{{ report_html | default(omit, true) }}"
    title: "{{ report_title }}"
  register: report_result

- name: Publish the job's artifacts
  ansible.builtin.set_stats:
    data:
      warmpool: "{{ report_result.report }}"
    aggregate: false
  when: report_artifacts | bool

- name: Require that everything is ready
  ansible.builtin.fail:
    msg: >-
      {{ report_result.report.message }}
      {{- (' Not ready: ' ~ __report_names[:5] | join(', ') ~ ('.' if __report_names | length <= 5 else ' and more.'))
          if __report_names else '' }}
  vars:
    __report_names: "{{ report_result.report.not_ready + report_result.report.nodes.not_ready }}"
  when: report_require_ready | bool and not report_result.report.ready
