# Refuses a misspelt annotation stackjob.io/also-delete, which would otherwise show only when nothing is deleted.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stackjob-also-delete
  labels:
    app.kubernetes.io/name: stackjob
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [rolebindings]
    objectSelector:
      matchExpressions:
        - {key: stackjob.io/component, operator: DoesNotExist}
  validations:
    - expression: >-
        object.metadata.?annotations[?'stackjob.io/also-delete'].orValue('').matches(
          '^[,\\s]*((namespace|(persistentvolumeclaim|serviceaccount)/[-.a-z0-9]+)([,\\s]+|$))*$')
      message: >-
        the annotation stackjob.io/also-delete takes namespace, persistentvolumeclaim/NAME and serviceaccount/NAME, with commas between
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stackjob-also-delete
  labels:
    app.kubernetes.io/name: stackjob
spec:
  policyName: stackjob-also-delete
  validationActions: [Deny]
