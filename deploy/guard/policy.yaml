# Refuses to delete what a destroyOnFinalize Stack needs for its destroy, unless the operator holds it. The API server
# evaluates it against each Stack of the namespace, so it works while the operator is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: stackjob-guard
  labels:
    app.kubernetes.io/name: stackjob
spec:
  # Without the Stack CRD the policy cannot be evaluated, and must then refuse nothing.
  failurePolicy: Ignore
  paramKind:
    apiVersion: pulumi.com/v1
    kind: Stack
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [namespaces, serviceaccounts, secrets, configmaps, persistentvolumeclaims]
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [rolebindings]
    # The operator's own objects, which no destroy needs, are spared the cost of the policy.
    objectSelector:
      matchExpressions:
        - key: stackjob.io/component
          operator: NotIn
          values: [run, plan, backup, retained, copy]
  # This only saves time, since the rest is slow and is evaluated for each Stack. Once a Stack has run with its present
  # spec, status.needs is complete, and an object that shares no name with that list does not concern it.
  matchConditions:
    - name: may-be-needed
      expression: >-
        (request.kind.kind == 'Namespace' ||
          params.?status.?lastUpdate.?generation.orValue(0) != params.metadata.generation ||
          params.status.?needs.orValue([]).exists(n, n.name == oldObject.metadata.name ||
            n.kind == 'ServiceAccount' && oldObject.?subjects.orValue([]).exists(s, s.name.endsWith(n.name)))) &&
        (request.kind.kind == 'ServiceAccount' || !('stackjob.io/needed' in oldObject.metadata.?finalizers.orValue([])))
  variables:
    - name: guarding
      expression: >-
        params.?spec.?destroyOnFinalize.orValue(false) && !params.spec.?preview.orValue(false) &&
        size(params.?status.?needs.orValue([])) > 0 &&
        params.metadata.?annotations[?'stackjob.io/abandon'].orValue('') != 'true' &&
        oldObject.metadata.?annotations[?'stackjob.io/release'].orValue('') != 'true'
    - name: kind
      expression: request.kind.kind
    - name: name
      expression: oldObject.metadata.name
    # status.needs lags an edit of the spec, so what the spec names is needed too. Until the operator
    # has seen the edit, a Secret or ConfigMap that only the status names is not: a generated one can
    # be pruned right after the apply that replaced it. A deletion counts as a generation.
    - name: edited
      expression: >-
        params.status.?observedGeneration.orValue(0) + (has(params.metadata.deletionTimestamp) ? 1 : 0) <
        params.metadata.generation
    - name: listed
      expression: params.status.needs.exists(n, n.kind == variables.kind && n.name == variables.name)
    - name: workspace
      expression: params.spec.?workspaceTemplate.?spec.orValue({})
    # The pod template has no schema, so any field of it may be null. Reading one is an error, which
    # would let the deletion pass. `||` and `exists` ignore an error if another operand is true, so
    # the parts of the template are joined with nothing else.
    - name: pod
      expression: variables.workspace.?podTemplate.?spec.orValue({})
    - name: containerLists
      expression: "[dyn([variables.workspace]), dyn(variables.pod.?containers.orValue([])), dyn(variables.pod.?initContainers.orValue([]))]"
    - name: volumes
      expression: variables.pod.?volumes.orValue([])
    - name: specNamesSecret
      expression: >-
        variables.name in params.spec.?envSecrets.orValue([]) ||
        params.spec.?accessTokenSecret.orValue('') == variables.name ||
        [params.spec.?envRefs.orValue({}), params.spec.?secretsRef.orValue({})].exists(refs,
          refs.exists(key, refs[key].?secret.?name.orValue('') == variables.name)) ||
        variables.containerLists.exists(containers, containers.exists(c,
          c.?env.orValue([]).exists(e, e.?valueFrom.?secretKeyRef.?name.orValue('') == variables.name) ||
          c.?envFrom.orValue([]).exists(e, e.?secretRef.?name.orValue('') == variables.name))) ||
        variables.pod.?imagePullSecrets.orValue([]).exists(s, s.?name.orValue('') == variables.name) ||
        variables.volumes.exists(v, v.?secret.?secretName.orValue('') == variables.name ||
          v.?projected.?sources.orValue([]).exists(s, s.?secret.?name.orValue('') == variables.name))
    - name: specNamesConfigMap
      expression: >-
        variables.name in params.spec.?envs.orValue([]) ||
        params.spec.?configRef.orValue({}).exists(key, params.spec.configRef[key].name == variables.name) ||
        variables.containerLists.exists(containers, containers.exists(c,
          c.?env.orValue([]).exists(e, e.?valueFrom.?configMapKeyRef.?name.orValue('') == variables.name) ||
          c.?envFrom.orValue([]).exists(e, e.?configMapRef.?name.orValue('') == variables.name))) ||
        variables.volumes.exists(v, v.?configMap.?name.orValue('') == variables.name ||
          v.?projected.?sources.orValue([]).exists(s, s.?configMap.?name.orValue('') == variables.name))
    - name: specNamesClaim
      expression: >-
        params.spec.?cache.?claimName.orValue('') == variables.name ||
        variables.volumes.exists(v, v.?persistentVolumeClaim.?claimName.orValue('') == variables.name)
    # A claim that an edit has dropped may still have a state, unless every state is known to be in another kind of backend.
    - name: claimMayHaveState
      expression: >-
        size(params.status.?states.orValue([])) == 0 || params.status.states.exists(s, s.?backend.orValue('').startsWith('file:'))
    - name: accounts
      expression: >-
        params.status.needs.filter(n, n.kind == 'ServiceAccount').map(n, n.name) +
        (variables.edited ? [params.spec, variables.workspace, variables.pod].map(holder, holder.?serviceAccountName.orValue('')) : [])
    - name: bindsAccount
      expression: >-
        oldObject.?subjects.orValue([]).exists(s, variables.accounts.exists(account,
          s.kind == 'ServiceAccount' && s.name == account && s.?namespace.orValue(request.namespace) == request.namespace ||
          s.kind == 'User' && s.name == 'system:serviceaccount:' + request.namespace + ':' + account))
    - name: needed
      expression: >-
        variables.kind == 'Namespace' ? true :
        variables.kind == 'ServiceAccount' ? variables.name in variables.accounts :
        variables.kind == 'RoleBinding' ? variables.bindsAccount :
        variables.kind == 'Secret' ? (variables.listed && !variables.edited || variables.specNamesSecret) :
        variables.kind == 'ConfigMap' ? (variables.listed && !variables.edited || variables.specNamesConfigMap) :
        variables.listed && (!variables.edited || variables.claimMayHaveState) || variables.specNamesClaim
    # A run that changes something must not lose the tokens of its ServiceAccount.
    - name: held
      expression: >-
        'stackjob.io/needed' in oldObject.metadata.?finalizers.orValue([]) && (variables.kind != 'ServiceAccount' ||
          params.?status.?currentUpdate.?purpose.orValue('plan') in ['plan', 'operation-plan', 'drift-check', 'inspect'])
    - name: wayOut
      expression: >-
        has(params.metadata.deletionTimestamp) ? 'It is being deleted: try again when it has gone. ' :
        variables.kind == 'Namespace' ? 'To destroy them and delete the namespace, run stackjob teardown. ' :
        variables.kind == 'PersistentVolumeClaim' && !variables.specNamesClaim ?
          'The claim may hold its state, and can be deleted once a run has succeeded without it. ' :
        'To replace it, first change the Stack to use another. '
  validations:
    - expression: "variables.held || !variables.guarding || !variables.needed"
      reason: Forbidden
      message: A Stack needs this to destroy its resources. To delete it anyway, annotate it with stackjob.io/release=true
      messageExpression: >-
        'the Stack ' + params.metadata.name + ' needs this ' + variables.kind + ' to destroy its resources. ' + variables.wayOut +
        'To delete this anyway, annotate it with stackjob.io/release=true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: stackjob-guard
  labels:
    app.kubernetes.io/name: stackjob
spec:
  policyName: stackjob-guard
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
