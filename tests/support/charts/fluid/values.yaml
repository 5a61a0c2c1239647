---
namespace: fluid-system
image: registry.example.com/fluid:v1
token: ""
crdUpgrade: {enabled: true}
webhook: {enabled: true}
runtime:
  thin: {enabled: false}
  vineyard: {enabled: false}
extra: []
