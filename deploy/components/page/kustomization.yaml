# Serves the page in the cluster, for an authenticating proxy of yours that passes each visitor's bearer token on.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - page.yaml
