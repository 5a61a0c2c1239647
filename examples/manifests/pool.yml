---
apiVersion: v1
kind: Namespace
metadata:
  name: agents
  labels:
    pod-security.kubernetes.io/enforce: privileged  # Workers need privileges to build their sandboxes.
---
apiVersion: ate.dev/v1alpha1
kind: WorkerPool
metadata:
  name: search
  namespace: agents
  labels:
    team: search
spec:
  replicas: 2
  ateomImage: registry.example.com/ateom-gvisor:v1
  template:
    resources:
      limits: {cpu: 500m, memory: 1Gi}
