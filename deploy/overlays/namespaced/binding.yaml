apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stackjob
  labels:
    app.kubernetes.io/name: stackjob
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: stackjob
subjects:
  - kind: ServiceAccount
    name: stackjob
