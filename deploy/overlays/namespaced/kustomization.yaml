# An operator that looks after the namespace it runs in, and has no rights in any other.
# Applying it still takes a cluster administrator: the CRDs, the guard and the ClusterRoles are
# cluster-wide. For another namespace, set `namespace:` in an overlay of this one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stackjob-system
resources:
  - ../../default
  - binding.yaml
patches:
  - patch: |
      $patch: delete
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata:
        name: stackjob
  - target:
      kind: Deployment
      name: stackjob
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --watch-namespaces=$(POD_NAMESPACE)
