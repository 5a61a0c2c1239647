---
# AWX does not put a project on the collections path. It installs what this file lists: here, the checkout itself.
collections:
  - source: .
    type: dir
