# Defaults for the pod of every Stack. The operator reads them once; the ConfigMap's generated
# name replaces its pod when they change.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stackjob-system
resources:
  - ../../default
configMapGenerator:
  - name: stackjob-defaults
    files:
      - workspace.yaml
patches:
  - target:
      kind: Deployment
      name: stackjob
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --workspace-defaults=/etc/stackjob/workspace.yaml
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: defaults, mountPath: /etc/stackjob}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: defaults, configMap: {name: stackjob-defaults}}
