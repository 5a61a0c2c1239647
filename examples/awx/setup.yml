---
# Creates in AWX what the files beside this one describe. docs/awx.md lists the secrets that it takes.
- name: Set up AWX
  hosts: localhost
  gather_facts: false
  vars:
    awx_organization: Default
  vars_files: [resources.yml, templates.yml, workflow.yml]
  tasks:
    - name: Describe several clusters, unless the address of one is given
      ansible.builtin.include_vars: clusters.yml
      when: cluster_url is not defined

    - name: Let the project install collections/requirements.yml, for which AWX wants a Galaxy credential
      awx.awx.organization:
        name: "{{ awx_organization }}"
        galaxy_credentials: "{{ controller_galaxy_credentials }}"

    - name: Create the credential types
      awx.awx.credential_type:
        name: "{{ item.name }}"
        kind: cloud
        inputs: "{{ item.inputs }}"
        injectors: "{{ item.injectors }}"
      loop: "{{ controller_credential_types | default([]) }}"
      loop_control: &by_name {label: "{{ item.name }}"}

    # By position, since Ansible would print a failed item with its secrets.
    - name: Create the credentials
      awx.awx.credential:
        name: "{{ controller_credentials[item].name }}"
        organization: "{{ awx_organization }}"
        credential_type: "{{ controller_credentials[item].credential_type }}"
        inputs: "{{ controller_credentials[item].inputs }}"
      loop: "{{ range(controller_credentials | length) | list }}"

    - name: Create the execution environments
      awx.awx.execution_environment:
        name: "{{ item.name }}"
        image: "{{ item.image }}"
      loop: "{{ controller_execution_environments }}"
      loop_control: *by_name

    - name: Create the projects, and wait for their sync
      awx.awx.project:
        name: "{{ item.name }}"
        organization: "{{ awx_organization }}"
        scm_type: git
        scm_url: "{{ item.scm_url }}"
        credential: "{{ item.credential | default(omit) }}"
        wait: true
      loop: "{{ controller_projects }}"
      loop_control: *by_name

    - name: Create the inventories
      awx.awx.inventory:
        name: "{{ item.name }}"
        organization: "{{ awx_organization }}"
      loop: "{{ controller_inventories }}"
      loop_control: *by_name

    - name: Create the inventory sources
      awx.awx.inventory_source:
        name: "{{ item.name }}"
        organization: "{{ awx_organization }}"
        inventory: "{{ item.inventory }}"
        source: scm
        source_project: "{{ item.source_project }}"
        source_path: "{{ item.source_path }}"
        execution_environment: "{{ item.execution_environment }}"
        overwrite: true
        overwrite_vars: true
        update_on_launch: true
      loop: "{{ controller_inventory_sources }}"
      loop_control: *by_name

    - name: Create the job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ awx_organization }}"
        project: "{{ item.project }}"
        playbook: "{{ item.playbook }}"
        inventory: "{{ item.inventory }}"
        execution_environment: "{{ item.execution_environment }}"
        credentials: "{{ item.credentials }}"
        extra_vars: "{{ item.extra_vars | default(omit) }}"
        diff_mode: "{{ item.diff_mode | default(false) }}"
        ask_job_type_on_launch: "{{ item.ask_job_type_on_launch | default(false) }}"
        ask_limit_on_launch: "{{ item.ask_limit_on_launch }}"
        ask_tags_on_launch: "{{ item.ask_tags_on_launch | default(false) }}"
        survey_enabled: "{{ item.survey_enabled }}"
        survey_spec: "{{ item.survey_spec }}"
      loop: "{{ controller_templates }}"
      loop_control: *by_name

    - name: Create the schedules
      awx.awx.schedule:
        name: "{{ item.name }}"
        organization: "{{ awx_organization }}"
        unified_job_template: "{{ item.unified_job_template }}"
        rrule: "{{ item.rrule }}"
      loop: "{{ controller_schedules }}"
      loop_control: *by_name

    - name: Create the workflows
      awx.awx.workflow_job_template:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ awx_organization }}"
        survey_enabled: "{{ item.survey_enabled }}"
        survey_spec: "{{ item.survey_spec }}"
      loop: "{{ controller_workflows }}"
      loop_control: *by_name

    - name: Create their steps
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ item.0.name }}"
        organization: "{{ awx_organization }}"
        identifier: "{{ item.1.identifier }}"
        unified_job_template: "{{ item.1.unified_job_template | default(omit) }}"
        lookup_organization: "{{ awx_organization }}"
        approval_node: "{{ item.1.approval_node | default(omit) }}"
        limit: "{{ item.1.limit | default(omit) }}"
      loop: &steps "{{ controller_workflows | subelements('simplified_workflow_nodes') }}"
      loop_control: &by_identifier {label: "{{ item.1.identifier }}"}

    - name: Link each step to those that follow its success
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ item.0.name }}"
        organization: "{{ awx_organization }}"
        identifier: "{{ item.1.identifier }}"
        success_nodes: "{{ item.1.success_nodes }}"
      loop: *steps
      loop_control: *by_identifier
      when: item.1.success_nodes is defined
