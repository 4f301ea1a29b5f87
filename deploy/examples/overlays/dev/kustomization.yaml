# Every change is applied at once, and deleting the Stack destroys its resources.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: dev-
resources:
  - ../base
patches:
  - patch: |
      apiVersion: pulumi.com/v1
      kind: Stack
      metadata:
        name: app
      spec:
        stack: dev
        destroyOnFinalize: true
