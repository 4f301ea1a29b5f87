apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configurations:
  - references.yml
resources:
  - also-delete.yaml
  - annotate.yaml
  - policy.yaml
  - requester.yaml
