# Give it to people with a RoleBinding in the namespace of their Stacks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stackjob-approver
rules:
  # An approval is an annotation, so it takes patch as well.
  - apiGroups: [pulumi.com]
    resources: [stacks]
    verbs: [approve, get, list, patch, watch]
  # A plan's summary is in its run's ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list]
