---
- name: Run helm {{ __controllers_change.action ~ " " ~ __controllers_change.name }}
  kubernetes.core.helm:
    release_name: "{{ __controllers_change.name }}"
    release_namespace: "{{ __controllers_change.namespace }}"
    release_state: "{{ 'absent' if __controllers_change.action == 'uninstall' else 'present' }}"
    chart_ref: "{{ __controllers_change.chart or omit }}"
    values_files: ["{{ __controllers_change.values_file }}"]
    skip_crds: true
    # Helm 4's server-side apply would conflict with the fields that Fluid writes itself, such as its webhook's CA.
    server_side: "{{ omit if controllers_result.helm_version.startswith('3.') else 'false' }}"
    timeout: "{{ controllers_wait_timeout }}s"
    # The kubeconfig is the whole connection. The rest keeps K8S_AUTH_* and HELM_KUBE* from overriding it.
    kubeconfig: "{{ controllers_result.connection.kubeconfig }}"
    context: "{{ controllers_result.connection.context | default(omit) }}"
    ca_cert: "{{ controllers_result.connection.ca_cert | default(omit) }}"
    host: ""
    api_key: ""
    validate_certs: true
  environment:
    HELM_DRIVER: secret
    HELM_KUBEAPISERVER: ""
    HELM_KUBECONTEXT: ""
    HELM_KUBETOKEN: ""
  register: __controllers_helm
  # Its result holds the values, and so can its error, which ansible-core 2.19 prints in spite of no_log.
  no_log: true
  failed_when: false

- name: Say why Helm failed
  vars:
    __controllers_said: "{{ __controllers_helm.stderr | default(__controllers_helm.msg, true) | trim }}"
    __controllers_values: "{{ lookup('ansible.builtin.file', __controllers_change.values_file) | from_json }}"
  ansible.builtin.fail:
    msg: >-
      Helm could not {{ __controllers_change.action }} the release {{ __controllers_change.name }}:
      {{ __controllers_said | warmpool.k8s.without_values(__controllers_values, __controllers_change.namespace) }}
  when: __controllers_helm.status is not defined  # Every success has one, and no failure.
