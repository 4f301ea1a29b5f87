# What `make demo` applies. It needs no cloud account and no network: its provider, the test
# suite's ledger, keeps each resource as a file on the node.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - storage.yaml
  - stack.yaml
  - others.yaml
replacements:
  - source: {kind: Stack, name: hello, fieldPath: spec.backend}
    targets: [{select: {kind: Stack}, fieldPaths: [spec.backend], options: {create: true}}]
  - source: {kind: Stack, name: hello, fieldPath: spec.envSecrets}
    targets: [{select: {kind: Stack}, fieldPaths: [spec.envSecrets], options: {create: true}}]
  - source: {kind: Stack, name: hello, fieldPath: spec.destroyOnFinalize}
    targets: [{select: {kind: Stack}, fieldPaths: [spec.destroyOnFinalize], options: {create: true}}]
  - source: {kind: Stack, name: hello, fieldPath: spec.workspaceTemplate}
    targets: [{select: {kind: Stack}, fieldPaths: [spec.workspaceTemplate], options: {create: true}}]
