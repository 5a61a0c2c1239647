---
minor_changes:
  - "``validate`` warns of ``replicas`` beside an autoscaler, an autoscaler for no pool, and a key of
    ``encrypt_options`` that the Secret lacks."
  - "``validate`` with ``cluster=true`` looks up the Secrets, PriorityClasses and ServiceAccounts that the input names."
  - "``validate`` has the options ``substrate_set`` and ``inventory``. Its playbook checks against
    ``crds_substrate_set``, and checks the inventory's node labels and taints."
  - A v1 pool with no limits, a v1 asset outside ``gs://`` and ``s3://``, and a pool whose name's 30th character is a
    dot get a warning.
  - The report shows the cluster's UID, and with ``actors`` each pool's busy and idle workers.
breaking_changes:
  - "``compute_domain_info`` refuses ``min_ready`` and ``single_clique`` without ``wait_for=formed``. They were
    ignored."
  - A report is not ready if the cluster lacks one of its ``namespaces``.
  - An image with a space, a quantity of 8Ei or more, a claim template named like a number or boolean, and a Runtime's
    ``min_ready`` above its ``replicas`` are refused before any write. None of them could become ready.
  - "``validate`` refuses a misspelt field of a Fluid component. A document with a field that no schema describes has
    the verdict ``unchecked``, and the field is listed in ``notes``."
  - Deleting a Secret, PriorityClass or ServiceAccount that a stored Dataset or pool names is a disruption.
  - Input that holds the mask ``********`` in place of a credential is refused.
security_fixes:
  - Credentials in URLs, ``env`` values, flags and kubeconfigs are masked in objects of every kind, also in findings.
  - Control characters from the cluster are spelt out in messages.
bugfixes:
  - The limits of size hold for inline manifests and option lists too.
