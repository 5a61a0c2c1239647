---
# For the playbook verify and the module probe. It builds on the files above this folder, and is kept apart from them
# because whoever may create a pod can read its namespace's Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: warmpool-probes}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete]
---
# Repeat this for each namespace that probes run in.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: warmpool-probes, namespace: agents}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: warmpool-probes}
subjects:
  - {kind: ServiceAccount, name: admin, namespace: warmpool-jobs}
