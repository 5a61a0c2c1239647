---
minor_changes:
  - preflight - new module and playbook that tell whether a cluster can run Agent Substrate, Fluid and NVIDIA's DRA driver, with the way out for each failed check.
  - controllers - new role and playbook that install, upgrade and remove Fluid and NVIDIA's DRA driver from their own Helm charts. ``site`` runs the role if ``warmpool_controllers`` is set.
  - probe - new module, and the playbook ``verify``, that use a Dataset, a RuntimeClass, a node's GPUs or a worker pool once, and pass only on evidence from inside.
  - apply, validate, wait - ActorTemplates are checked, and are ready once an actor has booted from them. A task with ``wait`` now waits for that.
bugfixes:
  - crd - the bundled set has ActorTemplate, without which Substrate's controller exited after two minutes, and CSIDriverConfig.
