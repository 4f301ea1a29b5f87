# Adds the health check and the resource actions for Stacks to argocd-cm. Add it to the kustomization that installs Argo CD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: argocd-cm
    behavior: merge
    files:
      - resource.customizations.health.pulumi.com_Stack=health.lua
      - resource.customizations.actions.pulumi.com_Stack=actions.yml
    options:
      disableNameSuffixHash: true
