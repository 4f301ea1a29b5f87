# Lets only those with the verb `approve` on a Stack approve its plans, override its windows or gates, or weaken its approval.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations:
  - references.yml
resources:
  - policy.yaml
  - role.yaml
