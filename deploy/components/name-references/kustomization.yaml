# Teaches kustomize which fields of a Stack name other objects, so that namePrefix, nameSuffix
# and the hashes of generated Secrets and ConfigMaps reach them. Add it to your base.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations:
  - references.yaml
