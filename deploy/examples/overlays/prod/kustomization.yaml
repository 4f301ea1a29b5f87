# Changes wait for a person, drift is reported, and deleting the Stack leaves its resources.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: prod-
resources:
  - ../base
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - greeting=welcome
patches:
  - patch: |
      apiVersion: pulumi.com/v1
      kind: Stack
      metadata:
        name: app
      spec:
        stack: prod
        approval: Manual
        driftCheckInterval: 6h
        onEviction: Block
