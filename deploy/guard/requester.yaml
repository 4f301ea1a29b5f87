# Vouches for spec.requestedBy of a StackOperation.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stackjob-requester
  labels:
    app.kubernetes.io/name: stackjob
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [stackjob.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [stackoperations]
  variables:
    - name: finished
      expression: object.metadata.?labels[?'stackjob.io/finished'].hasValue()
    # A finished operation that a backup brings back keeps its name, and never runs.
    - name: becomesRunnable
      expression: "!variables.finished && (oldObject == null || oldObject.metadata.?labels[?'stackjob.io/finished'].hasValue())"
  validations:
    - expression: "!variables.becomesRunnable || object.spec.?requestedBy.orValue('') in ['', request.userInfo.username]"
      reason: Forbidden
      messageExpression: "'spec.requestedBy has to be your own name, ' + request.userInfo.username + ', or be left out'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stackjob-requester
  labels:
    app.kubernetes.io/name: stackjob
spec:
  policyName: stackjob-requester
  validationActions: [Deny]
---
# Vouches for who has approved a plan.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stackjob-approved-by
  labels:
    app.kubernetes.io/name: stackjob
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [pulumi.com]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [stacks]
  variables:
    - name: plan
      expression: "[object, oldObject].map(stack, stack.metadata.?annotations[?'stackjob.io/approve'].orValue(''))"
    - name: by
      expression: "[object, oldObject].map(stack, stack.metadata.?annotations[?'stackjob.io/approved-by'].orValue(''))"
  validations:
    - expression: >-
        variables.by[0] in ['', variables.by[1]] ||
        (variables.plan[0] != variables.plan[1] && variables.by[0] == variables.plan[0] + ' ' + request.userInfo.username)
      reason: Forbidden
      message: the annotation stackjob.io/approved-by is set together with an approval, to the plan's id and your own name
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stackjob-approved-by
  labels:
    app.kubernetes.io/name: stackjob
spec:
  policyName: stackjob-approved-by
  validationActions: [Deny]
---
# Vouches for who has rejected a plan, and keeps others from changing the reason under that name.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stackjob-rejected-by
  labels:
    app.kubernetes.io/name: stackjob
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [pulumi.com]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [stacks]
  variables:
    - name: rejection
      expression: "[object, oldObject].map(stack, stack.metadata.?annotations[?'stackjob.io/reject'].orValue(''))"
    - name: by
      expression: "[object, oldObject].map(stack, stack.metadata.?annotations[?'stackjob.io/rejected-by'].orValue(''))"
    - name: plan
      expression: variables.rejection[0].split(' ')[0]
    - name: signsNewRejection
      expression: variables.rejection[0] != variables.rejection[1] && variables.by[0].startsWith(variables.plan + ' ')
  validations:
    - expression: >-
        variables.signsNewRejection ?
        variables.by[0] == variables.plan + ' ' + request.userInfo.username :
        variables.by[0] in ['', variables.by[1]]
      reason: Forbidden
      message: the annotation stackjob.io/rejected-by is set together with a rejection, to the plan's id and your own name
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stackjob-rejected-by
  labels:
    app.kubernetes.io/name: stackjob
spec:
  policyName: stackjob-rejected-by
  validationActions: [Deny]
