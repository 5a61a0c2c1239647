---
crds_components: [substrate, fluid, nvidia]
crds_source: bundled
crds_substrate_set: ""
crds_base_url: https://raw.githubusercontent.com
crds_pins: []
crds_state: present
crds_force: false
crds_wait_timeout: "{{ lookup('warmpool.k8s.input', 'warmpool_wait_timeout', default=300) }}"
