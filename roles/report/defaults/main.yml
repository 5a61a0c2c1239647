---
report_namespaces: []
report_label_selector: ""
report_systems: [substrate, fluid, nvidia, nodes]
report_min_ready: ""
report_table: true
report_rows: 40
report_html: ""
report_title: Fleet report
report_artifacts: true
report_require_ready: false
