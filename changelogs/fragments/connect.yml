---
minor_changes:
  - All cluster modules - the option ``cluster_uid`` makes a task fail on any cluster but the one that is meant.
  - All cluster modules - every failed task returns ``causes``.
  - All cluster modules - SOCKS5 proxies work, with the package PySocks.
bugfixes:
  - All cluster modules - kubeconfigs are read as kubectl reads them. That covers an intermediate CA, several YAML
    documents, the choice among several credentials, ``as-user-extra`` and an ``https`` proxy signed by the cluster's CA.
  - All cluster modules - relative paths and ``SSL_CERT_FILE`` mean the same in the controller as in a shipped module.
  - All cluster modules - the option ``no_proxy`` adds to ``NO_PROXY``.
  - All cluster modules - every request has a total time limit, and a wait ends within a second of ``wait_timeout``.
  - All cluster modules - a task stops writing when its playbook is killed.
  - All cluster modules - messages quote a failing exec plugin and a gateway's refusal, and name an object that is too large.
security_fixes:
  - All cluster modules - a kubeconfig or key that is given in base64 in place of a path is not echoed.
