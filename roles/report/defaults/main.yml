---
report_namespaces: []
report_label_selector: ""
report_systems: [substrate, fluid, nvidia, nodes]
report_min_ready: ""
report_proof: "{{ lookup('warmpool.k8s.input', 'warmpool_proof', default='workers') }}"
report_settle: "{{ lookup('warmpool.k8s.input', 'warmpool_settle', default=none) }}"
report_actors: false
report_substrate_api: "{{ lookup('warmpool.k8s.input', 'warmpool_substrate_api', default=none) }}"
report_table: true
report_rows: 40
report_html: ""
report_title: Fleet report
report_artifacts: true
report_require_ready: false
