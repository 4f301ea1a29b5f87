# RBAC cannot limit a patch to one annotation, and whoever may patch a namespace may lower its Pod Security level. So this limits
# a ServiceAccount that has the verb annotate and lacks the verb update, as the operator does, to Argo CD's option PruneLast.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stackjob-annotate
  labels:
    app.kubernetes.io/name: stackjob
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [namespaces, persistentvolumeclaims, persistentvolumes]
  matchConditions:
    - name: only-annotates
      expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:') &&
        authorizer.requestResource.check('annotate').allowed() && !authorizer.requestResource.check('update').allowed()
  variables:
    - name: key
      expression: "'argocd.argoproj.io/sync-options'"
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
  validations:
    - expression: >-
        object.spec == oldObject.spec && object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        variables.before.all(key, key in variables.after && variables.after[key] == variables.before[key]) &&
        variables.after.all(key, key in variables.before || (key == variables.key && variables.after[key] == 'PruneLast=true'))
      reason: Forbidden
      message: "this account may only add the annotation argocd.argoproj.io/sync-options: PruneLast=true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stackjob-annotate
  labels:
    app.kubernetes.io/name: stackjob
spec:
  policyName: stackjob-annotate
  validationActions: [Deny]
