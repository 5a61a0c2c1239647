---
# The image holds what the collection needs, and not the collection: AWX installs that when it syncs the project.
version: 3
images:
  base_image:
    name: almalinux:9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.16
  ansible_runner:
    package_pip: ansible-runner
  python: ../../requirements.txt
  system:
    - git-core [platform:rpm]
    - openssh-clients [platform:rpm]
    - sshpass [platform:rpm]
