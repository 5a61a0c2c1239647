---
major_changes:
  - The module ``data_load`` and the option list ``data_loads`` warm a Fluid cache, refuse a load that would stall, and report ``loaded`` and ``cached`` apart.
  - The module ``export`` writes a cluster's objects as ``warmpool_*`` variables, without defaults, status or credentials.
minor_changes:
  - The modules ``dataset_info`` and ``sandbox_config_info`` are new.
  - A Runtime that is being set up names the step that Fluid is at.
  - "``validate`` warns of a Runtime that would get no workers."
breaking_changes:
  - A ComputeDomain's ``min_ready`` and ``single_clique`` are refused without ``wait_for=formed``. They were ignored.
  - The report lists DataLoads, so one that has failed makes it not ready.
bugfixes:
  - Fluid stalls name their cause for a Dataset that is Failed or Updating, a deleted workload in any phase, refused fuse pods and a claim that does not bind.
  - ComputeDomain stalls name their cause for refused daemon pods, a template's real owner and a CRD that is older than the controller.
  - Hints no longer advise deleting a claim template that a finalizer holds, a claim that is not Fluid's, or a Runtime whose claim is in use.
  - Waiting for a ComputeDomain's deletion also waits for its daemons.
