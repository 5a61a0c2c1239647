---
# For on_busy and actors. It builds on the first three files.
# Whoever may request ate-client's token has all of Substrate's API, so read-only gets none of this.
# With substrate_api.token, leave that rule out; with substrate_api.address, the other two.
apiVersion: v1
kind: Namespace
metadata: {name: ate-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: warmpool-substrate-api, namespace: ate-system}
rules:
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [ate-client]
    verbs: [create]
  - apiGroups: [""]
    resources: [services]
    resourceNames: [api]
    verbs: [get]
  # A WebSocket starts with a GET.
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: warmpool-substrate-api, namespace: ate-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: warmpool-substrate-api}
subjects:
  - {kind: ServiceAccount, name: deploy, namespace: warmpool-jobs}
  - {kind: ServiceAccount, name: admin, namespace: warmpool-jobs}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: warmpool-fences}
rules:
  # To mark the workers that are to go, and to replace a drained one that stays.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch, delete]
---
# Repeat this for each namespace that the jobs deploy to.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: warmpool-fences, namespace: agents}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: warmpool-fences}
subjects:
  - {kind: ServiceAccount, name: deploy, namespace: warmpool-jobs}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: warmpool-admin-fences}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: warmpool-fences}
subjects:
  - {kind: ServiceAccount, name: admin, namespace: warmpool-jobs}
