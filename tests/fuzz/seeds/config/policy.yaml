%YAML 1.1
---
production:
  namespaces: [checkout, "prod-*", no] # a comment
  namespaceLabels: {tier: live}
rules: &mild
  multi-replica: warn
  device-bypass: off
namespaces:
  "dev*":
    rules: {<<: *mild, replica-cap: audit}
    replicaCap: none
exemptions:
- namespace: prod
  rule: shared-in-production
  reason: >-
    moving to
    whole GPUs
  expires: 2027-04-01
autoscaled: yes
