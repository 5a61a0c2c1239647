---
nameOverride: ""
gpuResourcesEnabledOverride: false
resources:
  gpus: {enabled: true}
kubeletPlugin:
  updateStrategy:
    rollingUpdate: {maxUnavailable: 100%}
