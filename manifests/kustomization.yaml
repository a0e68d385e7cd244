# The chart with its default values, for `kubectl apply -k`. No image is published, so name yours in
# an overlay; docs/install.md has one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds/nodetwins.yaml
  - crds/workloadprofiles.yaml
  - plain/namespace.yaml
  - plain/sliceward.yaml
