apiVersion: v1
kind: Config
current-context: a
contexts:
- name: a
  context: {cluster: a, user: a, namespace: dev}
clusters:
- name: a
  cluster: &cluster
    server: api.invalid:6443
    certificate-authority: ca.crt
- name: b
  cluster: {<<: *cluster, insecure-skip-tls-verify: yes}
users:
- name: a
  user:
    token: abc
    client-certificate: client.crt
    client-key-data: |
      UEVN
