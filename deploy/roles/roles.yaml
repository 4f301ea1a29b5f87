# Kubernetes adds the rules of view to edit, and those of edit to admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stackjob-view
  labels:
    app.kubernetes.io/name: stackjob
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [pulumi.com]
    resources: [stacks, programs]
    verbs: [get, list, watch]
  - apiGroups: [stackjob.io]
    resources: [stackoperations]
    verbs: [get, list, watch]
---
# No rule here has a wildcard. The resource "*" would include the status, which the operator and the guard trust,
# and the verb "*" would include approve.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stackjob-edit
  labels:
    app.kubernetes.io/name: stackjob
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [pulumi.com]
    resources: [stacks, programs]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [stackjob.io]
    resources: [stackoperations]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
