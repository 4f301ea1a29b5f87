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
    - name: decides
      expression: >-
        ['stackjob.io/approve', 'stackjob.io/approve-steps', 'stackjob.io/reject', 'stackjob.io/override-window',
          'stackjob.io/promote'].exists(key,
          !(object.metadata.?annotations[?key].orValue('') in ['', oldObject == null ? '' : oldObject.metadata.?annotations[?key].orValue('')]))
    # How much waits for a person: nothing, what destroys, or all.
    - name: strictness
      expression: >-
        [object, oldObject].map(stack, stack == null ? 0 : {'Destructive': 1, 'Manual': 2}[?stack.?spec.?approval.orValue('')].orValue(0))
    - name: manual
      expression: variables.strictness[0] == 2
    # A variable can use only those above it.
    - name: requiredByNamespace
      expression: >-
        has(namespaceObject.metadata.labels) &&
        'stackjob.io/require-approval' in namespaceObject.metadata.labels &&
        namespaceObject.metadata.labels['stackjob.io/require-approval'] == 'true'
    - name: loosensPlans
      expression: >-
        variables.strictness[0] > 0 && object.spec.?planMatch.orValue('') == 'Steps' &&
        (oldObject == null ? variables.requiredByNamespace : oldObject.?spec.?planMatch.orValue('') != 'Steps')
    # Under approveOnMerge, whoever chooses the forge or the branch chooses who approves.
    - name: mergers
      expression: >-
        [object, oldObject].map(stack, stack == null || !stack.?spec.?pullRequests.?approveOnMerge.orValue(false) ? [] :
          [dyn(stack.spec.?forge.orValue({})), dyn(stack.spec.?projectRepo.orValue('')), dyn(stack.spec.?branch.orValue(''))])
    - name: trustsNewMerges
      expression: size(variables.mergers[0]) > 0 && variables.mergers[0] != variables.mergers[1]
    - name: formerGates
      expression: "oldObject == null ? [] : oldObject.?spec.?promoteAfter.orValue([])"
    - name: dropsGate
      expression: variables.formerGates.exists(gate, !(gate in object.spec.?promoteAfter.orValue([])))
    - name: pin
      expression: object.metadata.?annotations[?'stackjob.io/pin'].orValue('')
    # A pin goes before the gates. It is free if it stays as it is, if the operator puts it back after the Stack was replaced,
    # or if its commit has passed or has been deployed, as in a rollback.
    - name: pinsPastGates
      expression: >-
        size(variables.formerGates) > 0 && variables.pin != '' &&
        variables.pin != oldObject.metadata.?annotations[?'stackjob.io/pin'].orValue('') &&
        variables.pin != oldObject.?status.?keptAnnotations[?'stackjob.io/pin'].orValue('') &&
        variables.pin != oldObject.?status.?promotion.?passed.orValue('') &&
        !oldObject.?status.?deployed.orValue([]).exists(deployment, deployment.revision == variables.pin)
  validations:
    - expression: "!variables.decides || variables.mayApprove"
      reason: Forbidden
      message: >-
        approving a plan needs the verb "approve" on this Stack, and so does rejecting one, overriding a window or promoting a commit:
        ask someone who is bound to the ClusterRole stackjob-approver
    - expression: variables.strictness[0] >= variables.strictness[1] || variables.mayApprove
      reason: Forbidden
      message: >-
        switching spec.approval off needs the verb "approve" on this Stack, and so does weakening it:
        ask someone who is bound to the ClusterRole stackjob-approver
    - expression: "!variables.loosensPlans || variables.mayApprove"
      reason: Forbidden
      message: >-
        setting spec.planMatch to Steps needs the verb "approve" on this Stack:
        ask someone who is bound to the ClusterRole stackjob-approver
    - expression: "!variables.trustsNewMerges || (oldObject == null && !variables.requiredByNamespace) || variables.mayApprove"
      reason: Forbidden
      message: >-
        switching approveOnMerge on, or changing the forge or the branch under it, needs the verb "approve" on this Stack:
        ask someone who is bound to the ClusterRole stackjob-approver
    - expression: "!variables.dropsGate || variables.mayApprove"
      reason: Forbidden
      message: >-
        removing or changing a gate of spec.promoteAfter needs the verb "approve" on this Stack:
        ask someone who is bound to the ClusterRole stackjob-approver
    - expression: "!variables.pinsPastGates || variables.mayApprove"
      reason: Forbidden
      message: >-
        under spec.promoteAfter, a pin at a commit that is not in status.deployed needs the verb "approve" on this Stack:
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
