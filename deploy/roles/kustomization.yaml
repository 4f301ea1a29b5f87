# Adds Stacks, Programs and StackOperations to Kubernetes' own roles view, edit and admin.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - roles.yaml
