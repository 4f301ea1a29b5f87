# What `make demo` applies. It needs no cloud account and no network: its provider, the test
# suite's ledger, keeps each resource as a file on the node.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - storage.yaml
  - stack.yaml
