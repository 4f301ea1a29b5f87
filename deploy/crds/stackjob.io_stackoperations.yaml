---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: stackoperations.stackjob.io
spec:
  group: stackjob.io
  names:
    categories:
    - pulumi
    kind: StackOperation
    listKind: StackOperationList
    plural: stackoperations
    shortNames:
    - stackop
    singular: stackoperation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.stack
      name: Stack
      type: string
    - jsonPath: .spec.verb
      name: Verb
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .status.run
      name: Run
      type: string
    - jsonPath: .spec.requestedBy
      name: By
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 10
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: StackOperation asks for a one-time operation on a Stack, such
          as a refresh, an import or the removal of a lock.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: |-
              Spec says what to do. It cannot be changed. Wherever it refers to a resource in Pulumi's state, give the resource's URN, or just its name
              if no other resource has that name.
            properties:
              exclude:
                description: The resources that the verb update leaves alone while
                  it updates the others. At most 200.
                items:
                  maxLength: 2048
                  minLength: 1
                  type: string
                maxItems: 200
                minItems: 1
                type: array
              holder:
                description: 'For unlock: the holder of the Pulumi lock to remove,
                  as user@host.'
                maxLength: 1024
                minLength: 1
                type: string
              id:
                description: The cloud provider's ID of the resource to import.
                maxLength: 4096
                minLength: 1
                type: string
              name:
                description: The name in the program of the resource to import, or
                  the new name of the one to rename.
                maxLength: 1024
                minLength: 1
                type: string
              parent:
                description: The parent of the resource to import. The default is
                  the stack.
                maxLength: 2048
                type: string
              provider:
                description: The provider of the resource to import, unless it uses
                  the default provider.
                maxLength: 2048
                type: string
              requestedBy:
                description: |-
                  Who asks for the operation. If the admission policy stackjob-requester is installed, this can only be the name of the user who
                  creates the object.
                maxLength: 1024
                type: string
              resources:
                description: The resources to replace, update, protect, unprotect
                  or forget, or the one to rename. At most 200.
                items:
                  maxLength: 2048
                  minLength: 1
                  type: string
                maxItems: 200
                minItems: 1
                type: array
              run:
                description: |-
                  For restore: the run to undo, by its name or by the number that ends its name. It must be a run that edited Pulumi's state, as
                  protect or forget do. The copy of the state that it saved before its edit is restored.
                maxLength: 63
                minLength: 1
                type: string
              stack:
                description: Name of the Stack, in the same namespace.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: this is not the name of a Stack
                  rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
              type:
                description: The type of the resource to import, such as aws:s3/bucket:Bucket.
                maxLength: 1024
                minLength: 1
                type: string
              verb:
                description: resources, preview, refresh, replace, update, import,
                  protect, unprotect, forget, rename, restore or unlock.
                enum:
                - resources
                - preview
                - refresh
                - replace
                - update
                - import
                - protect
                - unprotect
                - forget
                - rename
                - restore
                - unlock
                type: string
            required:
            - stack
            - verb
            type: object
            x-kubernetes-validations:
            - message: 'a StackOperation cannot be changed: create one with another
                name'
              rule: self == oldSelf
            - message: replace, protect, unprotect, forget and rename need resources,
                and of the other verbs only update takes them
              rule: self.verb == 'update' || has(self.resources) == (self.verb in
                ['replace', 'protect', 'unprotect', 'forget', 'rename'])
            - message: update needs either resources or exclude, and no other verb
                takes exclude
              rule: 'self.verb == ''update'' ? has(self.resources) != has(self.exclude)
                : !has(self.exclude)'
            - message: rename takes one resource
              rule: self.verb != 'rename' || !has(self.resources) || size(self.resources)
                == 1
            - message: import and rename need name, and no other verb takes it
              rule: has(self.name) == (self.verb in ['import', 'rename'])
            - message: import needs type and id, and no other verb takes them, parent
                or provider
              rule: 'self.verb == ''import'' ? has(self.type) && has(self.id) : !has(self.type)
                && !has(self.id) && !has(self.parent) && !has(self.provider)'
            - message: restore needs run, and no other verb takes it
              rule: has(self.run) == (self.verb == 'restore')
            - message: unlock needs holder, and no other verb takes it
              rule: has(self.holder) == (self.verb == 'unlock')
          status:
            default:
              observedGeneration: -1
            description: Status is how far the operation has come.
            properties:
              conditions:
                description: |-
                  Ready, which is true after a success, and Finished. Reconciling is present until the operation ends, and
                  Stalled is present after a failure or a rejection.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              outcome:
                description: succeeded, failed, awaiting-approval or rejected. It
                  is empty while the operation waits for anything else, or runs.
                type: string
              plan:
                description: The id of the plan that awaits approval.
                type: string
              run:
                description: The operation's latest run, whose ConfigMap has the details.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
