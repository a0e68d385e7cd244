# Source: chart/templates/api.yaml
---
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: "café", namespace: prod}
spec:
  replicas: 0x2
  template:
    spec:
      containers:
      - &server
        name: server
        securityContext: {privileged: yes}
        resources:
          limits:
            nvidia.com/gpu: 2
      - <<: *server
        name: !!str 2
        args:
        - |
          a
...
