apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stackjob-approvers
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [pulumi.com]
        apiVersions: ["*"]
        resources: [stacks]
        operations: [CREATE, UPDATE]
  variables:
    # Variables are evaluated when used, so other writes cost no authorization check.
    - name: mayApprove
      expression: >-
        authorizer.group('pulumi.com').resource('stacks')
        .namespace(request.namespace).name(request.name).check('approve').allowed()
    - name: approval
      expression: object.metadata.?annotations[?'stackjob.io/approve'].orValue('')
    - name: oldApproval
      expression: "oldObject == null ? '' : oldObject.metadata.?annotations[?'stackjob.io/approve'].orValue('')"
    - name: manual
      expression: object.?spec.?approval.orValue('') == 'Manual'
    - name: wasManual
      expression: oldObject != null && oldObject.?spec.?approval.orValue('') == 'Manual'
    - name: requiredByNamespace
      expression: >-
        has(namespaceObject.metadata.labels) &&
        'stackjob.io/require-approval' in namespaceObject.metadata.labels &&
        namespaceObject.metadata.labels['stackjob.io/require-approval'] == 'true'
  validations:
    - expression: variables.approval in ['', variables.oldApproval] || variables.mayApprove
      reason: Forbidden
      message: >-
        approving a plan needs the verb "approve" on this Stack:
        ask someone who is bound to the ClusterRole stackjob-approver
    - expression: variables.manual || !variables.wasManual || variables.mayApprove
      reason: Forbidden
      message: >-
        switching spec.approval off needs the verb "approve" on this Stack:
        ask someone who is bound to the ClusterRole stackjob-approver
    # Without this, deleting a Stack and creating it again would switch its approval off.
    - expression: oldObject != null || variables.manual || !variables.requiredByNamespace || variables.mayApprove
      reason: Forbidden
      message: >-
        this namespace has the label stackjob.io/require-approval=true:
        set spec.approval to Manual, or ask someone with the verb "approve" to create the Stack
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stackjob-approvers
spec:
  policyName: stackjob-approvers
  validationActions: [Deny]
