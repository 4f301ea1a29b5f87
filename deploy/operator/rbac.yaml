apiVersion: v1
kind: ServiceAccount
metadata:
  name: stackjob
  labels:
    app.kubernetes.io/name: stackjob
---
# What the operator needs in each namespace that has Stacks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stackjob
  labels:
    app.kubernetes.io/name: stackjob
rules:
  # patch: the finalizer, and the request annotation of a prerequisite that is overdue. create, delete: previews of pull requests.
  - apiGroups: [pulumi.com]
    resources: [stacks]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [pulumi.com]
    resources: [programs]
    verbs: [get, list, watch]
  - apiGroups: [pulumi.com]
    resources: [stacks/status, programs/status]
    verbs: [update]
  # patch: the label and the owner of a finished one. Some clusters ask for delete before an owner is set.
  - apiGroups: [stackjob.io]
    resources: [stackoperations]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [stackjob.io]
    resources: [stackoperations/status]
    verbs: [update]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  # delete: only the pod of a run that is over, when a sidecar or a dead node holds it.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch, delete]
  # To end the Job of a run that is over, when a container that ignores SIGTERM keeps its pod running.
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  # Each run's credential, and the finalizer of what a destroy needs. Without escalate and bind, the operator can grant only what it has.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [get, list, watch, create, patch]
  # delete: the stand-in of a deleted one.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    verbs: [create]
  # The operator watches claims, because the pods of past runs would keep a deleted claim from going. patch is for the annotation
  # by which Argo CD prunes these objects together with their Stacks. The verb annotate grants nothing: it makes the policy
  # stackjob-annotate refuse the operator any other change. create is for a spec.cache that names no claim.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, create, patch, annotate]
  - apiGroups: [""]
    resources: [namespaces, persistentvolumes]
    verbs: [get, patch, annotate]
  # spec.onEviction: Block.
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, create]
  # Why a Job has no pod shows only in its Events.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: ["*"]
    verbs: [get, list, watch]
  # Whether the Pulumi Kubernetes Operator still has an update in flight.
  - apiGroups: [auto.pulumi.com]
    resources: [updates]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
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
---
# Nothing is bound to this. A RoleBinding with the annotation stackjob.io/also-delete lends it to the operator in one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stackjob-teardown
  labels:
    app.kubernetes.io/name: stackjob
rules:
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims]
    verbs: [delete]
---
# What the operator reads outside any namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stackjob-cluster
  labels:
    app.kubernetes.io/name: stackjob
rules:
  # Whether the node of a silent pod is out of service.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  # Whether the CRDs are new enough, and whether a Stack is being deleted only because its CRD is.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [stacks.pulumi.com, programs.pulumi.com, stackoperations.stackjob.io]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stackjob-cluster
  labels:
    app.kubernetes.io/name: stackjob
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: stackjob-cluster
subjects:
  - kind: ServiceAccount
    name: stackjob
---
# What the operator needs in its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: stackjob-self
  labels:
    app.kubernetes.io/name: stackjob
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: stackjob-self
  labels:
    app.kubernetes.io/name: stackjob
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: stackjob-self
subjects:
  - kind: ServiceAccount
    name: stackjob
