---
apiVersion: v2
name: fluid
description: For tests. It has the names and the traps of Fluid's chart, and runs nothing.
version: 1.0.8
