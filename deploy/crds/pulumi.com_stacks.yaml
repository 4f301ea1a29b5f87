---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: stacks.pulumi.com
spec:
  group: pulumi.com
  names:
    categories:
    - pulumi
    kind: Stack
    listKind: StackList
    plural: stacks
    singular: stack
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.stack
      name: Stack
      priority: 10
      type: string
    - jsonPath: .status.lastUpdate.state
      name: Last Update
      type: string
    - jsonPath: .status.lastUpdate.lastResyncTime
      name: Age
      type: date
    - jsonPath: .status.lastUpdate.lastAttemptedCommit
      name: Last Commit
      priority: 10
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Reconciling")].reason
      name: Reconciling
      type: string
    - jsonPath: .status.conditions[?(@.type=="Stalled")].reason
      name: Stalled
      type: string
    - jsonPath: .status.lastUpdate.permalink
      name: Permalink
      type: string
    - jsonPath: .status.currentUpdate.name
      name: Job
      priority: 10
      type: string
    - jsonPath: .status.conditions[?(@.type=="Drifted")].status
      name: Drifted
      priority: 10
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 10
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Stack is a Pulumi stack that the operator keeps up to date, one
          Job for each operation.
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
            description: What to deploy, and how.
            properties:
              accessTokenSecret:
                description: A Secret whose key `accessToken` becomes PULUMI_ACCESS_TOKEN.
                type: string
              approval:
                description: |-
                  `Automatic` (the default); `Manual`: each plan with changes waits for approval; or `Destructive`: a plan waits only if it deletes,
                  replaces, forgets or unprotects a resource.
                enum:
                - Automatic
                - Manual
                - Destructive
                type: string
              backend:
                description: URL of the state backend. Empty means the one in Pulumi.yaml,
                  or else Pulumi Cloud.
                type: string
              branch:
                description: A branch or tag to follow, by its short or full name.
                type: string
              cache:
                description: 'Keeps plugins and packages between runs. `cache: {}`
                  is enough.'
                properties:
                  claimName:
                    description: |-
                      A PersistentVolumeClaim in this namespace. Stacks may share one. Without it, the operator makes a claim for this Stack, and
                      removes it with the Stack.
                    minLength: 1
                    type: string
                  sizeLimit:
                    description: |-
                      The size, such as `20Gi`, above which a run removes the least recently used entries. The default is 10Gi,
                      or four fifths of a smaller volume.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a size above zero with its unit, such as 500Mi
                        or 20Gi
                      rule: self.matches('^[0-9]{1,6}([.][0-9]+)?([kMGT]|[KMGT]i)$')
                        && self.matches('[1-9]')
                type: object
              commit:
                description: A full commit id. Any other value is looked up as a ref,
                  which is not polled for new commits.
                type: string
              config:
                description: |-
                  Pulumi configuration that is not secret: strings or structured values. A key such as `a.b` is taken literally, not as a path. A key
                  without a colon is in the project's namespace.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              configRef:
                additionalProperties:
                  description: ConfigMapRef selects a key of a ConfigMap in the Stack's
                    namespace.
                  properties:
                    json:
                      description: Read the value as JSON.
                      type: boolean
                    key:
                      description: The key.
                      type: string
                    name:
                      description: Name of the ConfigMap.
                      type: string
                    path:
                      description: Read the name of this entry in configRef as a path
                        into a structured value, such as `db.hosts[0]`.
                      type: boolean
                  required:
                  - key
                  - name
                  type: object
                description: Plain configuration from ConfigMaps. A change to a value
                  starts a run.
                type: object
              continueResyncOnCommitMatch:
                description: Repeat the operation every resyncFrequencySeconds, even
                  when nothing has changed. Such a run is called a resync.
                type: boolean
              destroyOnFinalize:
                description: Destroy the resources when the Stack is deleted.
                type: boolean
              driftCheckInterval:
                description: How often to compare the resources with the state. The
                  check changes neither of them.
                pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              envRefs:
                additionalProperties:
                  description: ResourceRef is a value, given literally or by a Secret.
                  properties:
                    env:
                      description: Not supported.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                      required:
                      - name
                      type: object
                    filesystem:
                      description: Not supported.
                      properties:
                        path:
                          description: Path of the file.
                          type: string
                      required:
                      - path
                      type: object
                    literal:
                      description: For type Literal.
                      properties:
                        value:
                          description: The value.
                          type: string
                      required:
                      - value
                      type: object
                    path:
                      description: 'Only in secretsRef: read the name of this entry
                        as a path into a structured value, such as `db.password`.'
                      type: boolean
                    secret:
                      description: For type Secret.
                      properties:
                        key:
                          description: The key.
                          type: string
                        name:
                          description: Name of the Secret.
                          type: string
                        namespace:
                          description: Empty, or the Stack's own namespace.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type:
                      description: '`Secret` or `Literal`. `Env` and `FS` stall the
                        Stack, because they would read the operator''s environment
                        or files.'
                      enum:
                      - Secret
                      - Literal
                      - Env
                      - FS
                      type: string
                  required:
                  - type
                  type: object
                description: Environment variables of the pulumi container.
                type: object
              envSecrets:
                description: Secrets whose keys become environment variables.
                items:
                  type: string
                type: array
              environment:
                description: Pulumi ESC environments to add to the stack's settings.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              envs:
                description: ConfigMaps whose keys become environment variables.
                items:
                  type: string
                type: array
              expectNoRefreshChanges:
                description: 'With refresh: fail, changing nothing, if the refresh
                  would find a difference.'
                type: boolean
              expireAfter:
                description: |-
                  Destroy the resources this long after the last update that had something new: a revision, a spec, configuration or a request
                  annotation. The Stack stays, and the next such change brings the resources back.
                pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              exports:
                description: Secrets and ConfigMaps that get outputs under the keys
                  that a workload wants.
                items:
                  description: Export is a Secret or a ConfigMap in the Stack's namespace
                    that the operator fills with outputs.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations of the object.
                      type: object
                    keys:
                      additionalProperties:
                        type: string
                      description: Each key of the object, with the name of the output
                        that is its value.
                      minProperties: 1
                      type: object
                    kind:
                      description: Secret or ConfigMap. A secret output can go only
                        into a Secret.
                      enum:
                      - Secret
                      - ConfigMap
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels of the object.
                      type: object
                    name:
                      description: Name of the object.
                      minLength: 1
                      type: string
                  required:
                  - keys
                  - kind
                  - name
                  type: object
                maxItems: 32
                type: array
              fluxSource:
                description: A Flux source that holds the project. Used when no git
                  field is set.
                properties:
                  dir:
                    description: The project's directory in the artifact.
                    type: string
                  sourceRef:
                    description: The Flux source, such as a GitRepository. It may
                      be any object in this namespace that has `status.artifact`.
                    properties:
                      apiVersion:
                        description: Such as `source.toolkit.fluxcd.io/v1`.
                        type: string
                      kind:
                        description: Such as `GitRepository`.
                        type: string
                      name:
                        description: Name of the source.
                        type: string
                    required:
                    - apiVersion
                    - kind
                    - name
                    type: object
                required:
                - sourceRef
                type: object
              forge:
                description: The GitHub, GitLab or Gitea server to which results are
                  posted, as commit statuses and as comments on pull requests.
                properties:
                  name:
                    description: |-
                      The name of the commit status that sums up all Stacks, and the prefix of each Stack's commit status. The default is `stackjob`. If
                      several clusters report to one repository, use a different name in each.
                    maxLength: 40
                    pattern: ^\w+([-.]\w+)*$
                    type: string
                  repository:
                    description: The repository, such as `platform/infrastructure`.
                      The default is the repository in projectRepo.
                    type: string
                  secretName:
                    description: A Secret with the key `token`, or for a GitHub App
                      `appID`, `installationID` and `privateKey`. No pod gets it.
                    minLength: 1
                    type: string
                  type:
                    description: '`GitHub`, `GitLab` or `Gitea`. For Forgejo, use
                      `Gitea`.'
                    enum:
                    - GitHub
                    - GitLab
                    - Gitea
                    type: string
                  url:
                    description: The server, such as `https://git.example.com`. The
                      default is the server in projectRepo.
                    type: string
                required:
                - secretName
                - type
                type: object
              gitAuth:
                description: Credentials for the repository.
                properties:
                  accessToken:
                    description: A token. It is sent as the password of the user `git`,
                      or of the user `x-token-auth` on bitbucket.org.
                    properties:
                      env:
                        description: Not supported.
                        properties:
                          name:
                            description: Name of the variable.
                            type: string
                        required:
                        - name
                        type: object
                      filesystem:
                        description: Not supported.
                        properties:
                          path:
                            description: Path of the file.
                            type: string
                        required:
                        - path
                        type: object
                      literal:
                        description: For type Literal.
                        properties:
                          value:
                            description: The value.
                            type: string
                        required:
                        - value
                        type: object
                      path:
                        description: 'Only in secretsRef: read the name of this entry
                          as a path into a structured value, such as `db.password`.'
                        type: boolean
                      secret:
                        description: For type Secret.
                        properties:
                          key:
                            description: The key.
                            type: string
                          name:
                            description: Name of the Secret.
                            type: string
                          namespace:
                            description: Empty, or the Stack's own namespace.
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      type:
                        description: '`Secret` or `Literal`. `Env` and `FS` stall
                          the Stack, because they would read the operator''s environment
                          or files.'
                        enum:
                        - Secret
                        - Literal
                        - Env
                        - FS
                        type: string
                    required:
                    - type
                    type: object
                  basicAuth:
                    description: A user name and password.
                    properties:
                      password:
                        description: The password.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                      userName:
                        description: The user name.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                    required:
                    - password
                    - userName
                    type: object
                  githubApp:
                    description: An installation of a GitHub App.
                    properties:
                      appID:
                        description: The App's id.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                      installationID:
                        description: The installation's id.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                      privateKey:
                        description: The App's private key, in PEM.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                    required:
                    - appID
                    - installationID
                    - privateKey
                    type: object
                  sshAuth:
                    description: An SSH key.
                    properties:
                      knownHosts:
                        description: |-
                          The server's keys, as in a known_hosts file. May be a Literal. The public forges, and the hosts in the operator's
                          --known-hosts, are known without it. Any other server is refused.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                      password:
                        description: The key's passphrase.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                      sshPrivateKey:
                        description: The private key.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                    required:
                    - sshPrivateKey
                    type: object
                type: object
              gitAuthSecret:
                description: |-
                  A Secret with `sshPrivateKey` (and `password`, `knownHosts`), `accessToken`, or `username`
                  and `password`. gitAuth wins over it.
                type: string
              historyLimit:
                description: How many finished runs keep their Job and ConfigMap.
                  The default is 5. A run that the status names is always kept.
                format: int32
                minimum: 0
                type: integer
              notify:
                description: Where to send notifications about failures, plans and
                  the like.
                items:
                  description: Notification says where to send messages about a Stack.
                  properties:
                    format:
                      description: '`CloudEvents` (the default) or `Slack`.'
                      enum:
                      - CloudEvents
                      - Slack
                      type: string
                    "on":
                      description: |-
                        Any of `failed`, `stalled`, `awaiting-approval`, `rejected`, `drifted`, `expiring` and `succeeded`.
                        The default is all but `succeeded`.
                      items:
                        description: Occasion is a kind of event about which a Stack
                          can send a notification.
                        enum:
                        - failed
                        - stalled
                        - awaiting-approval
                        - rejected
                        - drifted
                        - expiring
                        - succeeded
                        type: string
                      type: array
                    secretName:
                      description: A Secret whose entry `url` is the address to send
                        to. If it also has an entry named `key`, messages are signed
                        with that value.
                      minLength: 1
                      type: string
                    "true":
                      description: The same as `on`. kubectl reads YAML 1.1, in which
                        an unquoted key `on` becomes `true`.
                      items:
                        description: Occasion is a kind of event about which a Stack
                          can send a notification.
                        enum:
                        - failed
                        - stalled
                        - awaiting-approval
                        - rejected
                        - drifted
                        - expiring
                        - succeeded
                        type: string
                      type: array
                  required:
                  - secretName
                  type: object
                maxItems: 8
                type: array
              oidc:
                description: Log in to Pulumi Cloud with the pod's ServiceAccount,
                  in place of a stored token.
                properties:
                  expiration:
                    description: |-
                      The lifetime to request for the token. The token is renewed between Pulumi's commands, so each command has to end
                      within this time. The default is 24h.
                    pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    type: string
                  organization:
                    description: The Pulumi organization that has the cluster as an
                      OIDC issuer.
                    pattern: ^[-.\w]+$
                    type: string
                  team:
                    description: Act as this team.
                    type: string
                  user:
                    description: Act as this user.
                    type: string
                required:
                - organization
                type: object
                x-kubernetes-validations:
                - message: set either team or user, not both
                  rule: '!(has(self.team) && has(self.user))'
              onDrift:
                description: What to do about drift. Report, the default, only sets
                  the condition Drifted. Repair also runs an update that refreshes
                  first.
                enum:
                - Report
                - Repair
                type: string
              onEviction:
                description: |-
                  What an eviction does: `Finish` (the default) lets the operation end within the grace period,
                  `Block` makes drains wait for it, `Cancel` stops it at the next checkpoint.
                enum:
                - Finish
                - Block
                - Cancel
                type: string
              outputsRef:
                additionalProperties:
                  description: OutputRef selects an output of another Stack.
                  properties:
                    json:
                      description: Read the value as JSON, so that an output which
                        is not a string keeps its type.
                      type: boolean
                    key:
                      description: The output's key in that Stack's outputs Secret.
                        It is the output's name, unless the name is not valid as the
                        key of a Secret.
                      minLength: 1
                      type: string
                    stack:
                      description: Name of the Stack.
                      type: string
                  required:
                  - key
                  - stack
                  type: object
                description: |-
                  Configuration from the outputs of other Stacks in this namespace. A plain output stays plain,
                  and a secret one stays secret. A change to a value starts a run.
                type: object
              paths:
                description: Globs, from the root of the repository. A new commit
                  starts a run only if it changes a file that matches.
                items:
                  type: string
                type: array
              planMatch:
                description: |-
                  How closely an approved update must match its plan. `Values` (the default): it must have the plan's steps and values. `Steps`: the
                  same resources and properties must change, but their values may differ, as a timestamp does.
                enum:
                - Values
                - Steps
                type: string
              policyPacks:
                description: Paths of Pulumi policy packs, from the project's directory.
                  They check a preview first, so a violation changes nothing.
                items:
                  pattern: ^[^,"\r\n]+$
                  type: string
                type: array
              prerequisites:
                description: Stacks in this namespace that are updated before this
                  one, and destroyed after it.
                items:
                  description: Prerequisite is a Stack that has to be up to date first.
                  properties:
                    name:
                      description: Name of the Stack.
                      type: string
                    requirement:
                      description: What the prerequisite must meet besides having
                        succeeded.
                      properties:
                        succeededWithinDuration:
                          description: If the prerequisite's last success is older
                            than this, the prerequisite is run again first.
                          pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                          type: string
                      type: object
                    rerunOnChange:
                      description: Run this Stack again when the prerequisite's outputs
                        change.
                      type: boolean
                  required:
                  - name
                  type: object
                type: array
              preview:
                description: Preview instead of updating. Such a Stack never destroys.
                type: boolean
              programRef:
                description: A Program in this namespace. Used when neither git nor
                  fluxSource is set.
                properties:
                  name:
                    description: Name of the Program.
                    type: string
                required:
                - name
                type: object
              projectRepo:
                description: 'URL of a git repository: https, http, ssh or the scp
                  form.'
                type: string
              promoteAfter:
                description: Deploy only the commits of the branch that have passed
                  each of these gates.
                items:
                  description: Gate is something that a commit must have passed before
                    the Stack takes it. It names either a Stack or a status.
                  properties:
                    namespace:
                      description: The namespace of that Stack, if it is another.
                        That Stack must then list this one in its annotation stackjob.io/promotes-to.
                      type: string
                    soak:
                      description: How long ago the commit must have passed, such
                        as `30m`.
                      pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                      type: string
                    stack:
                      description: A Stack that must have applied the commit, or skipped
                        it by `paths` while it was Ready.
                      minLength: 1
                      type: string
                    status:
                      description: The name of a status or a check that must have
                        succeeded for the commit on the forge. It needs spec.forge.
                      minLength: 1
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: set either stack or status
                    rule: has(self.stack) != has(self.status)
                  - message: namespace needs stack
                    rule: '!has(self.__namespace__) || has(self.stack)'
                maxItems: 16
                type: array
              pullRequests:
                description: Preview each open pull request that targets spec.branch
                  and touches spec.paths. It needs forge.
                properties:
                  approveOnMerge:
                    description: Under spec.approval, let a merge approve the plan
                      that its pull request last showed.
                    type: boolean
                  envRefs:
                    additionalProperties:
                      description: ResourceRef is a value, given literally or by a
                        Secret.
                      properties:
                        env:
                          description: Not supported.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                          required:
                          - name
                          type: object
                        filesystem:
                          description: Not supported.
                          properties:
                            path:
                              description: Path of the file.
                              type: string
                          required:
                          - path
                          type: object
                        literal:
                          description: For type Literal.
                          properties:
                            value:
                              description: The value.
                              type: string
                          required:
                          - value
                          type: object
                        path:
                          description: 'Only in secretsRef: read the name of this
                            entry as a path into a structured value, such as `db.password`.'
                          type: boolean
                        secret:
                          description: For type Secret.
                          properties:
                            key:
                              description: The key.
                              type: string
                            name:
                              description: Name of the Secret.
                              type: string
                            namespace:
                              description: Empty, or the Stack's own namespace.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        type:
                          description: '`Secret` or `Literal`. `Env` and `FS` stall
                            the Stack, because they would read the operator''s environment
                            or files.'
                          enum:
                          - Secret
                          - Literal
                          - Env
                          - FS
                          type: string
                      required:
                      - type
                      type: object
                    description: |-
                      Environment variables of previews. If this, envSecrets or envs is set, previews get neither the Stack's variables nor its login to
                      Pulumi Cloud, even under trustBranches.
                    type: object
                  envSecrets:
                    description: Secrets whose keys become variables of previews.
                    items:
                      type: string
                    type: array
                  envs:
                    description: ConfigMaps whose keys become variables of previews.
                    items:
                      type: string
                    type: array
                  limit:
                    description: How many pull requests have a preview at once. The
                      default is 10.
                    format: int32
                    minimum: 1
                    type: integer
                  oidc:
                    description: How previews log in to Pulumi Cloud with their ServiceAccount.
                    properties:
                      expiration:
                        description: |-
                          The lifetime to request for the token. The token is renewed between Pulumi's commands, so each command has to end
                          within this time. The default is 24h.
                        pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                        type: string
                      organization:
                        description: The Pulumi organization that has the cluster
                          as an OIDC issuer.
                        pattern: ^[-.\w]+$
                        type: string
                      team:
                        description: Act as this team.
                        type: string
                      user:
                        description: Act as this user.
                        type: string
                    required:
                    - organization
                    type: object
                    x-kubernetes-validations:
                    - message: set either team or user, not both
                      rule: '!(has(self.team) && has(self.user))'
                  outputsRef:
                    additionalProperties:
                      description: OutputRef selects an output of another Stack.
                      properties:
                        json:
                          description: Read the value as JSON, so that an output which
                            is not a string keeps its type.
                          type: boolean
                        key:
                          description: The output's key in that Stack's outputs Secret.
                            It is the output's name, unless the name is not valid
                            as the key of a Secret.
                          minLength: 1
                          type: string
                        stack:
                          description: Name of the Stack.
                          type: string
                      required:
                      - key
                      - stack
                      type: object
                    description: Configuration of previews from the outputs of other
                      Stacks.
                    type: object
                  podTemplate:
                    description: |-
                      The pod template of previews, in place of the one in workspaceTemplate. Without trustBranches, it is required if the Stack's template
                      has anything that may carry credentials, such as volumes, annotations or more containers.
                    properties:
                      metadata:
                        description: Labels and annotations of the pod.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations to add.
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels to add.
                            type: object
                        type: object
                      spec:
                        description: Part of a PodSpec. A field that PodSpec lacks
                          stalls the Stack.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  secretsRef:
                    additionalProperties:
                      description: ResourceRef is a value, given literally or by a
                        Secret.
                      properties:
                        env:
                          description: Not supported.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                          required:
                          - name
                          type: object
                        filesystem:
                          description: Not supported.
                          properties:
                            path:
                              description: Path of the file.
                              type: string
                          required:
                          - path
                          type: object
                        literal:
                          description: For type Literal.
                          properties:
                            value:
                              description: The value.
                              type: string
                          required:
                          - value
                          type: object
                        path:
                          description: 'Only in secretsRef: read the name of this
                            entry as a path into a structured value, such as `db.password`.'
                          type: boolean
                        secret:
                          description: For type Secret.
                          properties:
                            key:
                              description: The key.
                              type: string
                            name:
                              description: Name of the Secret.
                              type: string
                            namespace:
                              description: Empty, or the Stack's own namespace.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        type:
                          description: '`Secret` or `Literal`. `Env` and `FS` stall
                            the Stack, because they would read the operator''s environment
                            or files.'
                          enum:
                          - Secret
                          - Literal
                          - Env
                          - FS
                          type: string
                      required:
                      - type
                      type: object
                    description: |-
                      Secret configuration of previews. Unless trustBranches is set, each key of the Stack's secret configuration and of spec.outputsRef
                      needs an entry here or in spec.pullRequests.outputsRef.
                    type: object
                  serviceAccountName:
                    description: The ServiceAccount that the pods of previews run
                      as. It is required, unless trustBranches is set.
                    type: string
                  trustBranches:
                    description: |-
                      Give previews the Stack's credentials, which exposes them to anyone who can push a branch. The other fields here still replace the
                      Stack's. Without this, previews have only the credentials that are named here.
                    type: boolean
                type: object
              refresh:
                description: Refresh the state as part of each update or preview.
                type: boolean
              repoDir:
                description: The project's directory in the repository.
                type: string
              resyncFrequencySeconds:
                description: Seconds between polls of the branch, and between resyncs.
                  The default and the minimum are both 60.
                format: int64
                type: integer
              retryMaxBackoffDurationSeconds:
                description: The longest wait between retries, in seconds. The default
                  is 300.
                format: int64
                type: integer
              retryOnUpdateConflict:
                description: Keep retrying for as long as someone else has the stack
                  locked, beyond the usual three retries.
                type: boolean
              runProgram:
                description: Run the program during a destroy, as delete hooks require.
                type: boolean
              secrets:
                additionalProperties:
                  type: string
                description: Secret configuration, in clear text. Prefer secretsRef.
                type: object
              secretsProvider:
                description: Secrets provider of a stack that the operator creates.
                  An existing stack keeps the provider that it has.
                type: string
              secretsRef:
                additionalProperties:
                  description: ResourceRef is a value, given literally or by a Secret.
                  properties:
                    env:
                      description: Not supported.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                      required:
                      - name
                      type: object
                    filesystem:
                      description: Not supported.
                      properties:
                        path:
                          description: Path of the file.
                          type: string
                      required:
                      - path
                      type: object
                    literal:
                      description: For type Literal.
                      properties:
                        value:
                          description: The value.
                          type: string
                      required:
                      - value
                      type: object
                    path:
                      description: 'Only in secretsRef: read the name of this entry
                        as a path into a structured value, such as `db.password`.'
                      type: boolean
                    secret:
                      description: For type Secret.
                      properties:
                        key:
                          description: The key.
                          type: string
                        name:
                          description: Name of the Secret.
                          type: string
                        namespace:
                          description: Empty, or the Stack's own namespace.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type:
                      description: '`Secret` or `Literal`. `Env` and `FS` stall the
                        Stack, because they would read the operator''s environment
                        or files.'
                      enum:
                      - Secret
                      - Literal
                      - Env
                      - FS
                      type: string
                  required:
                  - type
                  type: object
                description: Secret configuration, usually from Secrets. A change
                  to a value starts a run.
                type: object
              serviceAccountName:
                description: The ServiceAccount of the pod. The default is `default`.
                type: string
              shallow:
                description: Fetch the commit without its history.
                type: boolean
              skipInstall:
                description: Do not run `pulumi install`, because the image has what
                  the program needs.
                type: boolean
              stack:
                description: 'The Pulumi stack: `dev`, `org/dev` or `org/project/dev`.'
                minLength: 1
                type: string
              suspend:
                description: |-
                  Start no new run, not even a destroy, unless a StackOperation asks for it. A run that has begun its operation goes on, and a run that
                  has not is withdrawn.
                type: boolean
              targetDependents:
                description: Also include the resources that depend on those in targets.
                type: boolean
              targets:
                description: URNs to which an update or a preview is limited.
                items:
                  type: string
                type: array
              terminationGracePeriodSeconds:
                description: How long a deleted or evicted pod may take to finish
                  its operation. The default is 3600.
                format: int64
                minimum: 1
                type: integer
              timeout:
                description: Cancel an operation gracefully after this long. Scheduling,
                  fetch and install together have a separate limit of the same length.
                pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              updateTemplate:
                description: Options for every operation.
                properties:
                  apiVersion:
                    description: Has no effect.
                    type: string
                  kind:
                    description: Has no effect.
                    type: string
                  metadata:
                    description: Its labels and annotations go on the Job. The rest
                      has no effect.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add.
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: The options.
                    properties:
                      continueOnError:
                        description: Go on with other resources after one fails.
                        type: boolean
                      expectNoChanges:
                        description: Fail an update, preview or refresh that finds
                          changes.
                        type: boolean
                      message:
                        description: The message in Pulumi's history. The default
                          says what started the run.
                        type: string
                      parallel:
                        description: How many resource operations may run at once.
                        format: int32
                        type: integer
                      refresh:
                        description: Refresh as part of an update, preview or destroy.
                        type: boolean
                      remove:
                        description: Remove the stack from the backend after a destroy
                          has emptied it.
                        type: boolean
                      replace:
                        description: URNs of resources that each update replaces even
                          if they have not changed. Previews show those replacements
                          too.
                        items:
                          type: string
                        type: array
                      runProgram:
                        description: Run the program during a refresh or a destroy.
                        type: boolean
                      stackName:
                        description: Replaces spec.stack.
                        type: string
                      target:
                        description: URNs to which every operation is limited, a destroy
                          too.
                        items:
                          type: string
                        type: array
                      targetDependents:
                        description: Include what depends on the targets.
                        type: boolean
                      ttlAfterCompleted:
                        description: |-
                          Remove a finished Job and its pod after this long. The run's ConfigMap with its results stays, up to historyLimit. It does not apply
                          to the destroy of a deleted Stack.
                        pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                        type: string
                      type:
                        description: The operation to run in place of an update. It
                          does not affect the destroy of a deleted Stack.
                        enum:
                        - up
                        - preview
                        - refresh
                        - destroy
                        type: string
                      workspaceName:
                        description: Has no effect.
                        type: string
                    type: object
                  status:
                    description: Has no effect.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              useLocalStackOnly:
                description: Fail if the backend has no such stack, instead of creating
                  it.
                type: boolean
              valuesInComments:
                description: Shows the values of properties in comments on a forge,
                  in summary.md and in `stackjob diff -o markdown`. Secrets stay masked.
                type: boolean
              windows:
                description: When updates and destroys may start.
                items:
                  description: Window is a period in which updates and destroys are
                    allowed to start, or are forbidden to.
                  properties:
                    duration:
                      description: How long the window stays open each time.
                      pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                      type: string
                    from:
                      description: 'The start of a one-time window such as a freeze,
                        in place of a schedule: `2026-12-20`, `2026-12-20T18:00`,
                        or a time with its offset.'
                      type: string
                    kind:
                      description: '`Allow` or `Deny`. If there is any Allow window,
                        runs start only inside one. Deny wins over Allow.'
                      enum:
                      - Allow
                      - Deny
                      type: string
                    schedule:
                      description: When the window opens, as the five fields of a
                        crontab, such as `0 9 * * MON-THU`.
                      maxLength: 200
                      type: string
                    timeZone:
                      description: A name such as `Europe/Berlin`. The default is
                        UTC.
                      type: string
                    until:
                      description: The end of a one-time window. A date means the
                        start of that day.
                      type: string
                  required:
                  - kind
                  type: object
                maxItems: 20
                type: array
              workingTree:
                description: Files that `stackjob preview --dir` has sent. Only the
                  short-lived Stack of that command may have them.
                properties:
                  dir:
                    description: The project's directory among the files, if there
                      is no git source.
                    type: string
                  secretName:
                    description: The Secret that has the files.
                    type: string
                required:
                - secretName
                type: object
              workspaceReclaimPolicy:
                description: 'Has no effect: no pod outlives its run.'
                enum:
                - Retain
                - Delete
                type: string
              workspaceTemplate:
                description: Changes to the pod that runs Pulumi.
                properties:
                  apiVersion:
                    description: Has no effect.
                    type: string
                  kind:
                    description: Has no effect.
                    type: string
                  metadata:
                    description: Its labels and annotations go on the Job. The rest
                      has no effect.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add.
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: The changes.
                    properties:
                      env:
                        description: Environment of the pulumi container. It wins
                          over envRefs and backend.
                        items:
                          description: EnvVar represents an environment variable present
                            in a Container.
                          properties:
                            name:
                              description: |-
                                Name of the environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            value:
                              description: |-
                                Variable references $(VAR_NAME) are expanded
                                using the previously defined environment variables in the container and
                                any service environment variables. If a variable cannot be resolved,
                                the reference in the input string will be unchanged. Double $$ are reduced
                                to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                Escaped references will never be expanded, regardless of whether the variable
                                exists or not.
                                Defaults to "".
                              type: string
                            valueFrom:
                              description: Source for the environment variable's value.
                                Cannot be used if value is not empty.
                              properties:
                                configMapKeyRef:
                                  description: Selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: |-
                                        The key to select from the ConfigMap's Data field.
                                        Keys in the BinaryData field are not currently propagated to container env vars.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap or
                                        its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fieldRef:
                                  description: |-
                                    Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                    spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                  properties:
                                    apiVersion:
                                      description: Version of the schema the FieldPath
                                        is written in terms of, defaults to "v1".
                                      type: string
                                    fieldPath:
                                      description: Path of the field to select in
                                        the specified API version.
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fileKeyRef:
                                  description: |-
                                    FileKeyRef selects a key of the env file.
                                    Requires the EnvFiles feature gate to be enabled.
                                  properties:
                                    key:
                                      description: |-
                                        The key within the env file. An invalid key will prevent the pod from starting.
                                        The keys defined within a source may consist of any printable ASCII characters except '='.
                                        During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                      type: string
                                    optional:
                                      default: false
                                      description: |-
                                        Specify whether the file or its key must be defined. If the file or key
                                        does not exist, then the env var is not published.
                                        If optional is set to true and the specified key does not exist,
                                        the environment variable will not be set in the Pod's containers.

                                        If optional is set to false and the specified key does not exist,
                                        an error will be returned during Pod creation.
                                      type: boolean
                                    path:
                                      description: |-
                                        The path within the volume from which to select the file.
                                        Must be relative and may not contain the '..' path or start with '..'.
                                      type: string
                                    volumeName:
                                      description: The name of the volume mount containing
                                        the env file.
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                  x-kubernetes-map-type: atomic
                                resourceFieldRef:
                                  description: |-
                                    Selects a resource of the container: only resources limits and requests
                                    (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                  properties:
                                    containerName:
                                      description: 'Container name: required for volumes,
                                        optional for env vars'
                                      type: string
                                    divisor:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: Specifies the output format of
                                        the exposed resources, defaults to "1"
                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: 'Required: resource to select'
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                  x-kubernetes-map-type: atomic
                                secretKeyRef:
                                  description: Selects a key of a secret in the pod's
                                    namespace
                                  properties:
                                    key:
                                      description: The key of the secret to select
                                        from.  Must be a valid secret key.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the Secret or its
                                        key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                      envFrom:
                        description: Sources of environment for the pulumi container.
                        items:
                          description: EnvFromSource represents the source of a set
                            of ConfigMaps or Secrets
                          properties:
                            configMapRef:
                              description: The ConfigMap to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap must
                                    be defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            prefix:
                              description: |-
                                Optional text to prepend to the name of each environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            secretRef:
                              description: The Secret to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the Secret must be
                                    defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        type: array
                      flux:
                        description: A tar.gz of the project, by URL and digest, such
                          as a Flux artifact. Used only if the Stack's spec names
                          no source.
                        properties:
                          digest:
                            description: Digest of the archive, such as `sha256:...`.
                            type: string
                          dir:
                            description: The project's directory in the archive.
                            type: string
                          url:
                            description: URL of the archive.
                            type: string
                        type: object
                      git:
                        description: A git source, for a Stack that names no source
                          itself.
                        properties:
                          auth:
                            description: Credentials for the repository.
                            properties:
                              githubApp:
                                description: An installation of a GitHub App.
                                properties:
                                  appID:
                                    description: The App's id.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  installationID:
                                    description: The installation's id.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  privateKey:
                                    description: The App's private key, in PEM.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              knownHosts:
                                description: The SSH server's keys, as in a known_hosts
                                  file. May be a Literal. The default is the Stack's
                                  gitAuth.sshAuth.knownHosts.
                                properties:
                                  env:
                                    description: Not supported.
                                    properties:
                                      name:
                                        description: Name of the variable.
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  filesystem:
                                    description: Not supported.
                                    properties:
                                      path:
                                        description: Path of the file.
                                        type: string
                                    required:
                                    - path
                                    type: object
                                  literal:
                                    description: For type Literal.
                                    properties:
                                      value:
                                        description: The value.
                                        type: string
                                    required:
                                    - value
                                    type: object
                                  path:
                                    description: 'Only in secretsRef: read the name
                                      of this entry as a path into a structured value,
                                      such as `db.password`.'
                                    type: boolean
                                  secret:
                                    description: For type Secret.
                                    properties:
                                      key:
                                        description: The key.
                                        type: string
                                      name:
                                        description: Name of the Secret.
                                        type: string
                                      namespace:
                                        description: Empty, or the Stack's own namespace.
                                        type: string
                                    required:
                                    - key
                                    - name
                                    type: object
                                  type:
                                    description: '`Secret` or `Literal`. `Env` and
                                      `FS` stall the Stack, because they would read
                                      the operator''s environment or files.'
                                    enum:
                                    - Secret
                                    - Literal
                                    - Env
                                    - FS
                                    type: string
                                required:
                                - type
                                type: object
                              password:
                                description: The user's password, or the key's passphrase.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              sshPrivateKey:
                                description: An SSH private key.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              token:
                                description: A token.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              username:
                                description: A user name.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                          dir:
                            description: The project's directory in the repository.
                            type: string
                          ref:
                            description: A commit id, or a ref. A ref is looked up,
                              but not polled for new commits.
                            type: string
                          shallow:
                            description: Fetch the commit without its history.
                            type: boolean
                          url:
                            description: URL of the repository.
                            type: string
                        type: object
                      image:
                        description: An image with the Pulumi CLI on its PATH.
                        type: string
                      imagePullPolicy:
                        description: Pull policy of the Pulumi image.
                        type: string
                      local:
                        description: A project that is in the image, for a Stack that
                          names no source itself.
                        properties:
                          dir:
                            description: The project's directory. The pod's user must
                              be able to write to it.
                            type: string
                        type: object
                      podTemplate:
                        description: A strategic merge patch for the pod. Extra containers
                          become native sidecars.
                        properties:
                          metadata:
                            description: Labels and annotations of the pod.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                description: Annotations to add.
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                description: Labels to add.
                                type: object
                            type: object
                          spec:
                            description: Part of a PodSpec. A field that PodSpec lacks
                              stalls the Stack.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                      projectInfo:
                        description: An empty project, for a Stack that names no source
                          itself.
                        properties:
                          name:
                            description: Name of the project.
                            type: string
                          runtime:
                            description: The project's runtime, such as `nodejs`.
                            type: string
                        type: object
                      pulumiLogLevel:
                        description: Verbosity of the Pulumi CLI's own log.
                        format: int32
                        minimum: 0
                        type: integer
                      resources:
                        description: Resources of the pulumi container.
                        properties:
                          claims:
                            description: |-
                              Claims lists the names of resources, defined in spec.resourceClaims,
                              that are used by this container.

                              This field depends on the
                              DynamicResourceAllocation feature gate.

                              This field is immutable. It can only be set for containers.
                            items:
                              description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                              properties:
                                name:
                                  description: |-
                                    Name must match the name of one entry in pod.spec.resourceClaims of
                                    the Pod where this field is used. It makes that resource available
                                    inside a container.
                                  type: string
                                request:
                                  description: |-
                                    Request is the name chosen for a request in the referenced claim.
                                    If empty, everything from the claim is made available, otherwise
                                    only the result of this request.
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          limits:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Limits describes the maximum amount of compute resources allowed.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                          requests:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Requests describes the minimum amount of compute resources required.
                              If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                              otherwise to an implementation-defined value. Requests cannot exceed Limits.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                        type: object
                      securityProfile:
                        description: |-
                          The Pod Security level that the pod meets: `restricted` (the default) or `baseline`. Any other value requires `image`, counts as
                          `baseline`, and gives each run a warning.
                        type: string
                      serviceAccountName:
                        description: The ServiceAccount of the pod. It wins over the
                          Stack's.
                        type: string
                      serviceTemplate:
                        description: 'Has no effect: there is no Service.'
                        properties:
                          metadata:
                            description: Has no effect.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                description: Annotations to add.
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                description: Labels to add.
                                type: object
                            type: object
                        type: object
                      stacks:
                        description: Settings by stack name. Only the entry for spec.stack
                          applies, and the Stack's fields win over it.
                        items:
                          description: WorkspaceStack holds settings for one stack.
                          properties:
                            config:
                              description: Configuration.
                              items:
                                description: ConfigItem is one configuration value.
                                properties:
                                  key:
                                    description: The key.
                                    type: string
                                  path:
                                    description: Read the key as a path into a structured
                                      value. The value must then be a string.
                                    type: boolean
                                  secret:
                                    description: Encrypt the value.
                                    type: boolean
                                  value:
                                    description: The value, of any JSON type.
                                    x-kubernetes-preserve-unknown-fields: true
                                  valueFrom:
                                    description: Read the value from an environment
                                      variable or a file of the pulumi container,
                                      in place of value.
                                    properties:
                                      env:
                                        description: An environment variable.
                                        type: string
                                      json:
                                        description: Read the value as JSON.
                                        type: boolean
                                      path:
                                        description: A file.
                                        type: string
                                    type: object
                                required:
                                - key
                                type: object
                              type: array
                            create:
                              description: Whether to create the stack if the backend
                                does not have it. The default is true, and false means
                                the same as spec.useLocalStackOnly.
                              type: boolean
                            environment:
                              description: Pulumi ESC environments.
                              items:
                                type: string
                              type: array
                            name:
                              description: The stack that these settings apply to.
                              type: string
                            secretsProvider:
                              description: Secrets provider, if the stack is created.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                    type: object
                  status:
                    description: Has no effect.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
            required:
            - stack
            type: object
            x-kubernetes-validations:
            - message: set either branch or commit, not both
              rule: '!(has(self.branch) && size(self.branch) > 0 && has(self.commit)
                && size(self.commit) > 0)'
            - message: set either oidc or accessTokenSecret, not both
              rule: '!(has(self.oidc) && has(self.accessTokenSecret) && size(self.accessTokenSecret)
                > 0)'
          status:
            default:
              observedGeneration: -1
            description: What the operator has seen and done. The default makes tools
              that use kstatus wait until the operator has seen the Stack.
            properties:
              conditions:
                description: |-
                  Ready, and while they apply Reconciling, Stalled, Drifted, SourceUnavailable, OutputsStale,
                  WillAbandon, Pinned, Expiring, Expired, ForgeFailing, NoPreviews, NotifyFailing, CleanupFailing,
                  CopiesKept, PruneOrderUnsafe, PrerequisiteWaiting and PromotionWaiting.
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
              currentUpdate:
                description: The run in progress.
                properties:
                  claim:
                    description: Present once a pod has begun the operation.
                    properties:
                      hostname:
                        description: The name that Pulumi writes into its locks.
                        type: string
                      node:
                        description: The pod's node.
                        type: string
                      pod:
                        description: Name of the pod.
                        type: string
                      since:
                        description: When the pod claimed the run.
                        format: date-time
                        type: string
                      state:
                        description: The state that the run works on.
                        properties:
                          backend:
                            description: URL of the backend, without credentials.
                            type: string
                          empty:
                            description: The state had no resources when it was last
                              seen.
                            type: boolean
                          id:
                            description: |-
                              A digest of backend, project and stack. It is `adopted` until a run has identified the state, as for a stack that another operator
                              deployed.
                            type: string
                          identity:
                            description: The creation time of the stack's root resource,
                              by which the state is recognized after a move or a rename.
                            type: string
                          mayBeCopyOf:
                            description: |-
                              The identities of the states that the Stack wrote to later. They are kept while this state's own identity is unknown. If it turns out
                              to be one of them, this is a stale copy of a state that was moved, and its resources are not destroyed from here.
                            items:
                              type: string
                            type: array
                          mismatch:
                            description: Present if the last run that looked for the
                              state found no stack, an unexpectedly empty one, or
                              another state in its place.
                            properties:
                              identity:
                                description: The identity of the state that the run
                                  found instead. Empty if the run found no stack,
                                  or a stack without an identity.
                                type: string
                              run:
                                description: The run that found the mismatch. Set
                                  the annotation stackjob.io/accept-state to this
                                  name to accept what it found.
                                type: string
                            required:
                            - run
                            type: object
                          project:
                            description: Name of the project.
                            type: string
                          proven:
                            description: |-
                              The state is known to exist, although this entry was taken over from another operator or restored from a backup. If a run does not
                              find the state, the Stack stalls.
                            type: boolean
                          revision:
                            description: The revision that was last applied to the
                              state.
                            type: string
                          sourceID:
                            description: A digest of where the last applied revision
                              came from.
                            type: string
                          stack:
                            description: Name of the stack.
                            type: string
                        required:
                        - id
                        type: object
                    required:
                    - pod
                    - state
                    type: object
                  commit:
                    description: The revision of the source.
                    type: string
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  merged:
                    description: |-
                      For the purpose plan-and-apply: a merged pull request and the plan that it showed. If the run's own plan is the same, the merge
                      counts as its approval.
                    properties:
                      plan:
                        description: The plan of the pull request's preview.
                        properties:
                          approvedBy:
                            description: Who has approved the plan, if that is known.
                            type: string
                          changes:
                            additionalProperties:
                              format: int32
                              type: integer
                            description: How many resources each kind of change affects.
                              A plan without changes needs no approval.
                            type: object
                          configDigest:
                            description: |-
                              A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                              outputsRef.
                            type: string
                          credentialsDigest:
                            description: |-
                              A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                              the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                            type: string
                          digest:
                            description: A digest of the changes.
                            type: string
                          generation:
                            description: The Stack's generation.
                            format: int64
                            type: integer
                          id:
                            description: Identifies the plan. Set the annotation stackjob.io/approve
                              to this value to approve it.
                            type: string
                          note:
                            description: Why the plan before this one, for the same
                              input, was not carried out in full.
                            type: string
                          operation:
                            description: up, refresh, destroy, or what a StackOperation
                              asks for.
                            type: string
                          parts:
                            description: How many Secrets hold the plan.
                            format: int32
                            type: integer
                          reconcileRequest:
                            description: The value of the annotation pulumi.com/reconciliation-request.
                            type: string
                          rejection:
                            description: Present if a person has rejected the plan.
                            properties:
                              by:
                                description: Who has rejected the plan. It is empty
                                  if the annotation rejected-by did not say.
                                type: string
                              reason:
                                description: Why the plan was rejected, in that person's
                                  words.
                                type: string
                            type: object
                          revision:
                            description: The revision of the source.
                            type: string
                          run:
                            description: The run that made the plan. Its ConfigMap
                              has the summary.
                            type: string
                          stateID:
                            description: The entry of status.states that the plan
                              is for. It is empty if the plan is for the state that
                              the spec names.
                            type: string
                          trigger:
                            description: Who or what asked for the plan, such as a
                              new revision.
                            type: string
                        required:
                        - id
                        - operation
                        - run
                        type: object
                      pullRequest:
                        description: The number of the pull request.
                        format: int64
                        type: integer
                    required:
                    - plan
                    - pullRequest
                    type: object
                  name:
                    description: Name of the Job and of its ConfigMap.
                    type: string
                  override:
                    description: The value of the override-window annotation that
                      let the run start outside its window.
                    type: string
                  planID:
                    description: The id of the plan that the run must follow.
                    type: string
                  purpose:
                    description: |-
                      apply, finalize, expire, review, personal, plan, plan-and-apply, drift-check, recover, inspect, operate, edit or operation-plan.
                      Empty if another operator started the update.
                    type: string
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  repairs:
                    description: 'The run refreshes first, because a check has found
                      drift under `onDrift: Repair`.'
                    type: boolean
                  sourceID:
                    description: A digest of the source's location.
                    type: string
                  startTime:
                    description: When the run was started.
                    format: date-time
                    type: string
                  stateID:
                    description: The entry of status.states that the run works on.
                      It is empty if the run works on the state that the spec names.
                    type: string
                  trigger:
                    description: What started the run.
                    type: string
                  type:
                    description: 'The operation: up, preview, refresh, destroy, or
                      what a StackOperation asks for.'
                    type: string
                type: object
              deadRuns:
                description: Runs that were killed and may have left a lock, each
                  with the proof that it is dead.
                items:
                  description: DeadRun is a run that was killed after it had begun
                    its operation, and so may have left a lock on Pulumi's state.
                  properties:
                    hostname:
                      description: The name that Pulumi writes into its locks.
                      type: string
                    node:
                      description: The pod's node.
                      type: string
                    pod:
                      description: Name of the pod.
                      type: string
                    proof:
                      description: |-
                        Why the run is known to be dead: ContainerEnded (the kubelet reported it), NodeOutOfService (its node has that taint) or Confirmed (a
                        person said so with the annotation stackjob.io/unlock).
                      type: string
                    run:
                      description: Name of the run.
                      type: string
                    since:
                      description: When the pod claimed the run.
                      format: date-time
                      type: string
                    stateID:
                      description: The ID of the state that the run worked on.
                      type: string
                    until:
                      description: The latest time at which the run can still have
                        been running.
                      format: date-time
                      type: string
                    visited:
                      description: |-
                        No separate run is needed to clean up after this one. Either a later run has already tried to, or this run only read or edited
                        Pulumi's state, or was itself such a cleanup.
                      type: boolean
                  required:
                  - pod
                  - proof
                  - run
                  - until
                  type: object
                type: array
              deployed:
                description: The revisions that updates have deployed, oldest first.
                  A rollback to one of them removes the later revisions from the list.
                items:
                  description: Deployment is a revision that an update has deployed.
                  properties:
                    generation:
                      description: The Stack's generation when the revision was first
                        deployed.
                      format: int64
                      type: integer
                    revision:
                      description: The revision of the source.
                      type: string
                    run:
                      description: The run that first deployed the revision.
                      type: string
                    sourceID:
                      description: A digest of where the revision came from.
                      type: string
                  required:
                  - revision
                  type: object
                type: array
              expiry:
                description: When the resources are destroyed, under spec.expireAfter.
                properties:
                  at:
                    description: When the destroy is due.
                    format: date-time
                    type: string
                  expired:
                    description: A destroy has succeeded, so it is too late to postpone
                      the expiry.
                    type: boolean
                  failedRun:
                    description: The name of the run that last tried the destroy,
                      if it failed.
                    type: string
                  since:
                    description: |-
                      The time from which spec.expireAfter counts. It is usually the end of the last update that had a new revision, spec, configuration or
                      request annotation. Retries and resyncs do not move it.
                    format: date-time
                    type: string
                required:
                - since
                type: object
              exports:
                description: The objects of spec.exports, and those that it has dropped
                  and that are still to be removed.
                items:
                  description: Exported is a Secret or a ConfigMap that the operator
                    may have written for spec.exports.
                  properties:
                    kind:
                      description: Secret or ConfigMap.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              exportsFrom:
                description: The Stacks whose exports the spec refers to.
                items:
                  type: string
                type: array
              keptAnnotations:
                additionalProperties:
                  type: string
                description: The annotations suspend, pin, expire-at and abandon.
                  They are put back if the Stack is replaced by a manifest without
                  them.
                type: object
              lastDriftCheck:
                description: The last drift check.
                properties:
                  name:
                    description: Name of the Job and of its ConfigMap.
                    type: string
                  time:
                    description: When it ended.
                    format: date-time
                    type: string
                required:
                - name
                - time
                type: object
              lastSeen:
                description: The latest revision and configuration that the operator
                  has seen. They are used while the source or a Secret cannot be read.
                properties:
                  configDigest:
                    description: The digest of the configuration.
                    type: string
                  generation:
                    description: The Stack's generation when the revision was seen.
                    format: int64
                    type: integer
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request
                      when the revision was seen.
                    type: string
                  revision:
                    description: The revision of the source.
                    type: string
                type: object
              lastUpdate:
                description: |-
                  The last run that ended. A successful plan does not count. A drift check, a recovery or a StackOperation counts
                  only if it leaves the Stack failed.
                properties:
                  blockers:
                    description: 'What blocked the run: the URNs of protected resources,
                      or the holder of a lock.'
                    items:
                      type: string
                    type: array
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  failures:
                    description: How many retries of the same spec, configuration
                      and revision have failed. It is 0 after the first failure.
                    format: int64
                    type: integer
                  final:
                    description: The run is not retried, because it cannot succeed
                      until something changes, such as the spec or the source.
                    type: boolean
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  lastAttemptedCommit:
                    description: The revision that the run used.
                    type: string
                  lastResyncTime:
                    description: When the run's result was recorded.
                    format: date-time
                    type: string
                  lastSuccessfulCommit:
                    description: The revision of the last success.
                    type: string
                  message:
                    description: Why the run failed.
                    type: string
                  name:
                    description: Name of the Job and of its ConfigMap.
                    type: string
                  override:
                    description: The value of the override-window annotation that
                      let the run start outside its window. It covers the retries
                      too.
                    type: string
                  permalink:
                    description: A link to the update in Pulumi Cloud.
                    type: string
                  reason:
                    description: The reason for which the run failed, such as UpdateFailed
                      or TimedOut.
                    type: string
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  resourcesAdded:
                    description: |-
                      Since this run, a StackOperation has put resources into the state that may differ from what this run deployed. A full update is
                      therefore due.
                    type: boolean
                  state:
                    description: succeeded or failed.
                    type: string
                  stateEdited:
                    description: Since this run, a StackOperation has edited the state
                      in a way that the same update would undo. Drift is then not
                      repaired.
                    type: boolean
                  type:
                    description: 'The operation: up, preview, refresh, destroy, or
                      what a StackOperation asked for.'
                    type: string
                type: object
              merge:
                description: Whether a merged pull request approves the pending plan,
                  under approveOnMerge.
                properties:
                  differs:
                    description: Why the merge does not count as an approval. It is
                      empty if the merge counts.
                    type: string
                  parts:
                    description: How many Secrets the preview's plan is stored in.
                    format: int32
                    type: integer
                  plan:
                    description: The id of the plan.
                    type: string
                  pullRequest:
                    description: The number of the pull request. It is absent if none
                      was merged.
                    format: int64
                    type: integer
                  run:
                    description: The run of the last preview that the pull request
                      showed. If the merge counts, the update must follow that preview's
                      plan.
                    type: string
                  violated:
                    description: The merge does not count, because the update turned
                      out to differ from the plan that the pull request showed, for
                      example in a value.
                    type: boolean
                required:
                - plan
                type: object
              needs:
                description: The objects without which a destroy cannot start. The
                  deletion guard reads this.
                items:
                  description: Need is an object in the Stack's namespace without
                    which its destroy cannot start.
                  properties:
                    kind:
                      description: ServiceAccount, Secret, ConfigMap or PersistentVolumeClaim.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              nextDriftCheck:
                description: When the next drift check is due.
                format: date-time
                type: string
              notices:
                description: What was last announced under spec.notify, and the notifications
                  that are still to be delivered.
                properties:
                  drift:
                    description: A digest of the last notice about drift.
                    type: string
                  expiry:
                    description: A digest of the last notice about the expiry.
                    type: string
                  operation:
                    description: A digest of the last notice about the plan of a StackOperation.
                    type: string
                  outcome:
                    description: A digest of the last outcome that was announced,
                      so that it is not announced again.
                    type: string
                  pending:
                    description: The notices that some receiver has not accepted yet,
                      oldest first.
                    items:
                      description: Notice is a notification about one event.
                      properties:
                        id:
                          description: Identifies the notice. It is the same in each
                            attempt to deliver it.
                          type: string
                        message:
                          description: The message of the condition that shows the
                            event.
                          type: string
                        occasion:
                          description: What has happened.
                          enum:
                          - failed
                          - stalled
                          - awaiting-approval
                          - rejected
                          - drifted
                          - expiring
                          - succeeded
                          type: string
                        reason:
                          description: The reason of the condition that shows the
                            event.
                          type: string
                        revision:
                          description: The revision of the source.
                          type: string
                        run:
                          description: The run that has the details.
                          type: string
                        takenBy:
                          description: The receivers that have accepted this notice
                            or a later one, each named by its Secret and its format.
                          items:
                            type: string
                          type: array
                        time:
                          description: When it happened.
                          format: date-time
                          type: string
                      required:
                      - id
                      - occasion
                      - time
                      type: object
                    type: array
                type: object
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              observedReconcileRequest:
                description: The value of the annotation pulumi.com/reconciliation-request
                  that the conditions describe.
                type: string
              operation:
                description: The StackOperation that is being carried out. It stays
                  here until that object's status shows that it has ended.
                properties:
                  message:
                    description: How the StackOperation ended.
                    type: string
                  name:
                    description: Name of the StackOperation.
                    type: string
                  outcome:
                    description: succeeded, failed or rejected, once the StackOperation
                      has ended.
                    type: string
                  plan:
                    description: The StackOperation's plan, while it waits for approval
                      or is being carried out.
                    properties:
                      approvedBy:
                        description: Who has approved the plan, if that is known.
                        type: string
                      changes:
                        additionalProperties:
                          format: int32
                          type: integer
                        description: How many resources each kind of change affects.
                          A plan without changes needs no approval.
                        type: object
                      configDigest:
                        description: |-
                          A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                          outputsRef.
                        type: string
                      credentialsDigest:
                        description: |-
                          A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                          the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                        type: string
                      digest:
                        description: A digest of the changes.
                        type: string
                      generation:
                        description: The Stack's generation.
                        format: int64
                        type: integer
                      id:
                        description: Identifies the plan. Set the annotation stackjob.io/approve
                          to this value to approve it.
                        type: string
                      note:
                        description: Why the plan before this one, for the same input,
                          was not carried out in full.
                        type: string
                      operation:
                        description: up, refresh, destroy, or what a StackOperation
                          asks for.
                        type: string
                      parts:
                        description: How many Secrets hold the plan.
                        format: int32
                        type: integer
                      reconcileRequest:
                        description: The value of the annotation pulumi.com/reconciliation-request.
                        type: string
                      rejection:
                        description: Present if a person has rejected the plan.
                        properties:
                          by:
                            description: Who has rejected the plan. It is empty if
                              the annotation rejected-by did not say.
                            type: string
                          reason:
                            description: Why the plan was rejected, in that person's
                              words.
                            type: string
                        type: object
                      revision:
                        description: The revision of the source.
                        type: string
                      run:
                        description: The run that made the plan. Its ConfigMap has
                          the summary.
                        type: string
                      stateID:
                        description: The entry of status.states that the plan is for.
                          It is empty if the plan is for the state that the spec names.
                        type: string
                      trigger:
                        description: Who or what asked for the plan, such as a new
                          revision.
                        type: string
                    required:
                    - id
                    - operation
                    - run
                    type: object
                  reason:
                    description: The reason with which the StackOperation ended, such
                      as Succeeded or UpdateFailed.
                    type: string
                  run:
                    description: The latest run of the StackOperation.
                    type: string
                  stalePlans:
                    description: |-
                      How many of the StackOperation's plans in a row were out of date as soon as they were made, because a referenced value had changed
                      meanwhile. After ten, the StackOperation fails.
                    format: int64
                    type: integer
                  uid:
                    description: UID of the StackOperation.
                    type: string
                required:
                - name
                - uid
                type: object
              outputs:
                description: The outputs of the last update, secret ones as "[secret]".
                  Large ones are left out.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              pastPlans:
                description: What became of the last twenty plans that are no longer
                  pending, oldest first.
                items:
                  description: PastPlan says what became of a plan that is no longer
                    pending.
                  properties:
                    approvedBy:
                      description: Who approved the plan, if that is known.
                      type: string
                    cause:
                      description: What made a replaced plan out of date, such as
                        a new revision.
                      type: string
                    id:
                      description: The plan's id.
                      type: string
                    operation:
                      description: up, refresh, destroy, or what a StackOperation
                        asked for.
                      type: string
                    outcome:
                      description: |-
                        applied, failed, rejected, replaced (it went out of date before it was applied) or dropped (it was given up for another reason, as
                        when its StackOperation was deleted).
                      type: string
                    rejection:
                      description: Present if the plan was rejected.
                      properties:
                        by:
                          description: Who has rejected the plan. It is empty if the
                            annotation rejected-by did not say.
                          type: string
                        reason:
                          description: Why the plan was rejected, in that person's
                            words.
                          type: string
                      type: object
                    revision:
                      description: The revision of the source.
                      type: string
                    run:
                      description: The run that made the plan.
                      type: string
                    trigger:
                      description: Who or what asked for the plan.
                      type: string
                    usedBy:
                      description: The run that applied the plan, or tried to.
                      type: string
                  required:
                  - id
                  - outcome
                  - run
                  type: object
                type: array
              pendingOperations:
                description: Operations on resources, such as a create, that were
                  interrupted, so that it is not known whether they took effect.
                items:
                  description: PendingOperation is an operation on a resource, such
                    as a create, that was interrupted. It is not known whether it
                    took effect.
                  properties:
                    parent:
                      description: URN of the resource's parent.
                      type: string
                    provider:
                      description: URN of the resource's provider.
                      type: string
                    run:
                      description: The run to name in the annotation stackjob.io/resolve-pending.
                      type: string
                    type:
                      description: |-
                        creating, updating, deleting, reading or importing. It is imported if a run was killed while it imported the resource as the
                        annotation stackjob.io/resolve-pending asked. Only for creating does a person have to say whether the resource exists.
                      type: string
                    unlisted:
                      description: Pulumi's state does not list this pending operation,
                        as happens when a provider crashes.
                      type: boolean
                    urn:
                      description: The resource.
                      type: string
                  required:
                  - type
                  - urn
                  type: object
                type: array
              pendingPlan:
                description: The plan that waits for approval, has been rejected,
                  or is being carried out.
                properties:
                  approvedBy:
                    description: Who has approved the plan, if that is known.
                    type: string
                  changes:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: How many resources each kind of change affects. A
                      plan without changes needs no approval.
                    type: object
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  digest:
                    description: A digest of the changes.
                    type: string
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  id:
                    description: Identifies the plan. Set the annotation stackjob.io/approve
                      to this value to approve it.
                    type: string
                  note:
                    description: Why the plan before this one, for the same input,
                      was not carried out in full.
                    type: string
                  operation:
                    description: up, refresh, destroy, or what a StackOperation asks
                      for.
                    type: string
                  parts:
                    description: How many Secrets hold the plan.
                    format: int32
                    type: integer
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  rejection:
                    description: Present if a person has rejected the plan.
                    properties:
                      by:
                        description: Who has rejected the plan. It is empty if the
                          annotation rejected-by did not say.
                        type: string
                      reason:
                        description: Why the plan was rejected, in that person's words.
                        type: string
                    type: object
                  revision:
                    description: The revision of the source.
                    type: string
                  run:
                    description: The run that made the plan. Its ConfigMap has the
                      summary.
                    type: string
                  stateID:
                    description: The entry of status.states that the plan is for.
                      It is empty if the plan is for the state that the spec names.
                    type: string
                  trigger:
                    description: Who or what asked for the plan, such as a new revision.
                    type: string
                required:
                - id
                - operation
                - run
                type: object
              planNote:
                description: |-
                  Why the last plan was not carried out in full. The text is kept here until the next plan is made. It becomes that plan's note if the
                  spec, the configuration and the revision are still the same.
                properties:
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  revision:
                    description: The revision of the source.
                    type: string
                  text:
                    description: What happened, and what a person can do about it.
                    type: string
                required:
                - text
                type: object
              prerequisitesAsked:
                description: When the Stack first asked a prerequisite to run again
                  for the run that is now due. Each prerequisite is asked only once
                  per run.
                format: date-time
                type: string
              projectInfo:
                description: The project of the last successful operation.
                properties:
                  name:
                    description: Name of the project.
                    type: string
                  runtime:
                    description: The project's runtime, such as `nodejs`.
                    type: string
                type: object
              promotion:
                description: Which commit has passed spec.promoteAfter, and which
                  one waits.
                properties:
                  passed:
                    description: The newest commit that has passed every gate, or
                      that a person has let through. The Stack deploys this commit.
                    type: string
                  spent:
                    description: The value of the annotation stackjob.io/promote,
                      once the Stack has run that commit. It does not let the commit
                      through again.
                    type: string
                  until:
                    description: When it will have passed, if it only waits for a
                      soak to end.
                    format: date-time
                    type: string
                  waiting:
                    description: The commit at the head of the branch, if it has not
                      passed. Set the annotation stackjob.io/promote to this value
                      to let it through.
                    type: string
                  waitsFor:
                    description: What that commit waits for.
                    type: string
                type: object
              repair:
                description: 'The drift that the latest checks have found, under `onDrift:
                  Repair`.'
                properties:
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  due:
                    description: The next update refreshes first, and so puts the
                      resources back.
                    type: boolean
                  found:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: How many checks in a row have found each resource
                      to differ.
                    type: object
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  revision:
                    description: The revision of that update.
                    type: string
                type: object
              reruns:
                description: Present while the Stack keeps running because referenced
                  values change after each run.
                properties:
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  count:
                    description: How many times in a row the referenced values have
                      changed.
                    format: int64
                    type: integer
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  differing:
                    description: The referenced objects that changed.
                    items:
                      type: string
                    type: array
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  parts:
                    additionalProperties:
                      type: string
                    description: A digest of each referenced object as of the last
                      change, by its kind and name.
                    type: object
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  revision:
                    description: The revision of the source.
                    type: string
                  sequence:
                    description: The number of the latest run when the values last
                      changed.
                    format: int64
                    type: integer
                  versions:
                    description: A digest of the resource versions of the referenced
                      objects.
                    type: string
                required:
                - count
                - sequence
                type: object
              sequence:
                description: The number of the latest run. Runs are numbered from
                  1, and a run's name ends in its number.
                format: int64
                type: integer
              settled:
                description: |-
                  The outcome of the latest change to the Stack or its source. It is present only once nothing more will happen by itself, such as a
                  retry. Pipelines wait for it.
                properties:
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  outcome:
                    description: |-
                      succeeded, failed, awaiting-approval or rejected. In place of succeeded, a pinned Stack has `pinned` and an expired Stack
                      has `expired`.
                    type: string
                  request:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  revision:
                    description: The revision of the source.
                    type: string
                  run:
                    description: The run whose ConfigMap has the details. Empty if
                      the Stack failed before a run could start, as with an invalid
                      spec.
                    type: string
                required:
                - generation
                - outcome
                type: object
              spentMerges:
                description: |-
                  The merged pull requests that can approve no further plan, because an update has already used their approval or deployed their
                  commit.
                items:
                  description: |-
                    SpentMerge is a merged pull request that can approve no further plan, because an update has already used its approval or deployed its
                    commit.
                  properties:
                    pullRequest:
                      description: The number of the pull request.
                      format: int64
                      type: integer
                    retrying:
                      description: The revision of the update that used the merge,
                        if that update failed. The merge still approves the retries
                        of that revision.
                      type: string
                  required:
                  - pullRequest
                  type: object
                type: array
              stateChangedBy:
                description: The last run that created the Pulumi stack or changed
                  its state. Open pull requests are previewed again after such a run.
                type: string
              states:
                description: |-
                  The Pulumi states that this Stack has written to, oldest first. Under destroyOnFinalize, deleting the
                  Stack destroys the resources of each.
                items:
                  description: State identifies the state of a Pulumi stack.
                  properties:
                    backend:
                      description: URL of the backend, without credentials.
                      type: string
                    empty:
                      description: The state had no resources when it was last seen.
                      type: boolean
                    id:
                      description: |-
                        A digest of backend, project and stack. It is `adopted` until a run has identified the state, as for a stack that another operator
                        deployed.
                      type: string
                    identity:
                      description: The creation time of the stack's root resource,
                        by which the state is recognized after a move or a rename.
                      type: string
                    mayBeCopyOf:
                      description: |-
                        The identities of the states that the Stack wrote to later. They are kept while this state's own identity is unknown. If it turns out
                        to be one of them, this is a stale copy of a state that was moved, and its resources are not destroyed from here.
                      items:
                        type: string
                      type: array
                    mismatch:
                      description: Present if the last run that looked for the state
                        found no stack, an unexpectedly empty one, or another state
                        in its place.
                      properties:
                        identity:
                          description: The identity of the state that the run found
                            instead. Empty if the run found no stack, or a stack without
                            an identity.
                          type: string
                        run:
                          description: The run that found the mismatch. Set the annotation
                            stackjob.io/accept-state to this name to accept what it
                            found.
                          type: string
                      required:
                      - run
                      type: object
                    project:
                      description: Name of the project.
                      type: string
                    proven:
                      description: |-
                        The state is known to exist, although this entry was taken over from another operator or restored from a backup. If a run does not
                        find the state, the Stack stalls.
                      type: boolean
                    revision:
                      description: The revision that was last applied to the state.
                      type: string
                    sourceID:
                      description: A digest of where the last applied revision came
                        from.
                      type: string
                    stack:
                      description: Name of the stack.
                      type: string
                  required:
                  - id
                  type: object
                type: array
              stoppedRuns:
                description: Present if the latest runs were each stopped from outside,
                  as by a drain, before they changed anything.
                properties:
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  count:
                    description: How many runs in a row were stopped.
                    format: int64
                    type: integer
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  message:
                    description: What happened to the last run that was stopped.
                    type: string
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  run:
                    description: Name of the last run that was stopped.
                    type: string
                  time:
                    description: When it ended.
                    format: date-time
                    type: string
                required:
                - count
                - run
                - time
                type: object
              trackRecord:
                description: |-
                  The commits that this Stack vouches for. It is kept only under spec.forge, or while another Stack names this one in
                  spec.promoteAfter.
                properties:
                  good:
                    description: The commits that the Stack has applied, or has skipped
                      by `paths` while it was Ready, oldest first. A long list is
                      thinned out.
                    items:
                      description: GoodCommit is a commit that a Stack has applied
                        or skipped.
                      properties:
                        commit:
                          description: The commit.
                          type: string
                        sameAs:
                          description: For a skipped commit, the applied commit from
                            which it differs only outside `paths`.
                          type: string
                        since:
                          description: When the Stack applied or skipped the commit.
                            A soak counts from this time.
                          format: date-time
                          type: string
                      required:
                      - commit
                      - since
                      type: object
                    type: array
                  withdrawn:
                    description: The latest commits that were good until the Stack,
                      or one that it follows, failed on them or was rolled back from
                      them.
                    items:
                      type: string
                    type: array
                type: object
              window:
                description: Present while an update or a destroy waits for spec.windows
                  to allow it.
                properties:
                  input:
                    description: Set the annotation stackjob.io/override-window to
                      this value to start the waiting run now.
                    type: string
                  opensAt:
                    description: When the run may start. It is absent if no such time
                      was found.
                    format: date-time
                    type: string
                required:
                - input
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Stack is the same as the Stack of pulumi.com/v1, which new manifests
          should use.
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
            description: StackSpec says what to deploy, and how.
            properties:
              accessTokenSecret:
                description: A Secret whose key `accessToken` becomes PULUMI_ACCESS_TOKEN.
                type: string
              approval:
                description: |-
                  `Automatic` (the default); `Manual`: each plan with changes waits for approval; or `Destructive`: a plan waits only if it deletes,
                  replaces, forgets or unprotects a resource.
                enum:
                - Automatic
                - Manual
                - Destructive
                type: string
              backend:
                description: URL of the state backend. Empty means the one in Pulumi.yaml,
                  or else Pulumi Cloud.
                type: string
              branch:
                description: A branch or tag to follow, by its short or full name.
                type: string
              cache:
                description: 'Keeps plugins and packages between runs. `cache: {}`
                  is enough.'
                properties:
                  claimName:
                    description: |-
                      A PersistentVolumeClaim in this namespace. Stacks may share one. Without it, the operator makes a claim for this Stack, and
                      removes it with the Stack.
                    minLength: 1
                    type: string
                  sizeLimit:
                    description: |-
                      The size, such as `20Gi`, above which a run removes the least recently used entries. The default is 10Gi,
                      or four fifths of a smaller volume.
                    maxLength: 16
                    type: string
                    x-kubernetes-validations:
                    - message: must be a size above zero with its unit, such as 500Mi
                        or 20Gi
                      rule: self.matches('^[0-9]{1,6}([.][0-9]+)?([kMGT]|[KMGT]i)$')
                        && self.matches('[1-9]')
                type: object
              commit:
                description: A full commit id. Any other value is looked up as a ref,
                  which is not polled for new commits.
                type: string
              config:
                description: |-
                  Pulumi configuration that is not secret: strings or structured values. A key such as `a.b` is taken literally, not as a path. A key
                  without a colon is in the project's namespace.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              configRef:
                additionalProperties:
                  description: ConfigMapRef selects a key of a ConfigMap in the Stack's
                    namespace.
                  properties:
                    json:
                      description: Read the value as JSON.
                      type: boolean
                    key:
                      description: The key.
                      type: string
                    name:
                      description: Name of the ConfigMap.
                      type: string
                    path:
                      description: Read the name of this entry in configRef as a path
                        into a structured value, such as `db.hosts[0]`.
                      type: boolean
                  required:
                  - key
                  - name
                  type: object
                description: Plain configuration from ConfigMaps. A change to a value
                  starts a run.
                type: object
              continueResyncOnCommitMatch:
                description: Repeat the operation every resyncFrequencySeconds, even
                  when nothing has changed. Such a run is called a resync.
                type: boolean
              destroyOnFinalize:
                description: Destroy the resources when the Stack is deleted.
                type: boolean
              driftCheckInterval:
                description: How often to compare the resources with the state. The
                  check changes neither of them.
                pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              envRefs:
                additionalProperties:
                  description: ResourceRef is a value, given literally or by a Secret.
                  properties:
                    env:
                      description: Not supported.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                      required:
                      - name
                      type: object
                    filesystem:
                      description: Not supported.
                      properties:
                        path:
                          description: Path of the file.
                          type: string
                      required:
                      - path
                      type: object
                    literal:
                      description: For type Literal.
                      properties:
                        value:
                          description: The value.
                          type: string
                      required:
                      - value
                      type: object
                    path:
                      description: 'Only in secretsRef: read the name of this entry
                        as a path into a structured value, such as `db.password`.'
                      type: boolean
                    secret:
                      description: For type Secret.
                      properties:
                        key:
                          description: The key.
                          type: string
                        name:
                          description: Name of the Secret.
                          type: string
                        namespace:
                          description: Empty, or the Stack's own namespace.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type:
                      description: '`Secret` or `Literal`. `Env` and `FS` stall the
                        Stack, because they would read the operator''s environment
                        or files.'
                      enum:
                      - Secret
                      - Literal
                      - Env
                      - FS
                      type: string
                  required:
                  - type
                  type: object
                description: Environment variables of the pulumi container.
                type: object
              envSecrets:
                description: Secrets whose keys become environment variables.
                items:
                  type: string
                type: array
              environment:
                description: Pulumi ESC environments to add to the stack's settings.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              envs:
                description: ConfigMaps whose keys become environment variables.
                items:
                  type: string
                type: array
              expectNoRefreshChanges:
                description: 'With refresh: fail, changing nothing, if the refresh
                  would find a difference.'
                type: boolean
              expireAfter:
                description: |-
                  Destroy the resources this long after the last update that had something new: a revision, a spec, configuration or a request
                  annotation. The Stack stays, and the next such change brings the resources back.
                pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              exports:
                description: Secrets and ConfigMaps that get outputs under the keys
                  that a workload wants.
                items:
                  description: Export is a Secret or a ConfigMap in the Stack's namespace
                    that the operator fills with outputs.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations of the object.
                      type: object
                    keys:
                      additionalProperties:
                        type: string
                      description: Each key of the object, with the name of the output
                        that is its value.
                      minProperties: 1
                      type: object
                    kind:
                      description: Secret or ConfigMap. A secret output can go only
                        into a Secret.
                      enum:
                      - Secret
                      - ConfigMap
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels of the object.
                      type: object
                    name:
                      description: Name of the object.
                      minLength: 1
                      type: string
                  required:
                  - keys
                  - kind
                  - name
                  type: object
                maxItems: 32
                type: array
              fluxSource:
                description: A Flux source that holds the project. Used when no git
                  field is set.
                properties:
                  dir:
                    description: The project's directory in the artifact.
                    type: string
                  sourceRef:
                    description: The Flux source, such as a GitRepository. It may
                      be any object in this namespace that has `status.artifact`.
                    properties:
                      apiVersion:
                        description: Such as `source.toolkit.fluxcd.io/v1`.
                        type: string
                      kind:
                        description: Such as `GitRepository`.
                        type: string
                      name:
                        description: Name of the source.
                        type: string
                    required:
                    - apiVersion
                    - kind
                    - name
                    type: object
                required:
                - sourceRef
                type: object
              forge:
                description: The GitHub, GitLab or Gitea server to which results are
                  posted, as commit statuses and as comments on pull requests.
                properties:
                  name:
                    description: |-
                      The name of the commit status that sums up all Stacks, and the prefix of each Stack's commit status. The default is `stackjob`. If
                      several clusters report to one repository, use a different name in each.
                    maxLength: 40
                    pattern: ^\w+([-.]\w+)*$
                    type: string
                  repository:
                    description: The repository, such as `platform/infrastructure`.
                      The default is the repository in projectRepo.
                    type: string
                  secretName:
                    description: A Secret with the key `token`, or for a GitHub App
                      `appID`, `installationID` and `privateKey`. No pod gets it.
                    minLength: 1
                    type: string
                  type:
                    description: '`GitHub`, `GitLab` or `Gitea`. For Forgejo, use
                      `Gitea`.'
                    enum:
                    - GitHub
                    - GitLab
                    - Gitea
                    type: string
                  url:
                    description: The server, such as `https://git.example.com`. The
                      default is the server in projectRepo.
                    type: string
                required:
                - secretName
                - type
                type: object
              gitAuth:
                description: Credentials for the repository.
                properties:
                  accessToken:
                    description: A token. It is sent as the password of the user `git`,
                      or of the user `x-token-auth` on bitbucket.org.
                    properties:
                      env:
                        description: Not supported.
                        properties:
                          name:
                            description: Name of the variable.
                            type: string
                        required:
                        - name
                        type: object
                      filesystem:
                        description: Not supported.
                        properties:
                          path:
                            description: Path of the file.
                            type: string
                        required:
                        - path
                        type: object
                      literal:
                        description: For type Literal.
                        properties:
                          value:
                            description: The value.
                            type: string
                        required:
                        - value
                        type: object
                      path:
                        description: 'Only in secretsRef: read the name of this entry
                          as a path into a structured value, such as `db.password`.'
                        type: boolean
                      secret:
                        description: For type Secret.
                        properties:
                          key:
                            description: The key.
                            type: string
                          name:
                            description: Name of the Secret.
                            type: string
                          namespace:
                            description: Empty, or the Stack's own namespace.
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      type:
                        description: '`Secret` or `Literal`. `Env` and `FS` stall
                          the Stack, because they would read the operator''s environment
                          or files.'
                        enum:
                        - Secret
                        - Literal
                        - Env
                        - FS
                        type: string
                    required:
                    - type
                    type: object
                  basicAuth:
                    description: A user name and password.
                    properties:
                      password:
                        description: The password.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                      userName:
                        description: The user name.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                    required:
                    - password
                    - userName
                    type: object
                  githubApp:
                    description: An installation of a GitHub App.
                    properties:
                      appID:
                        description: The App's id.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                      installationID:
                        description: The installation's id.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                      privateKey:
                        description: The App's private key, in PEM.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                    required:
                    - appID
                    - installationID
                    - privateKey
                    type: object
                  sshAuth:
                    description: An SSH key.
                    properties:
                      knownHosts:
                        description: |-
                          The server's keys, as in a known_hosts file. May be a Literal. The public forges, and the hosts in the operator's
                          --known-hosts, are known without it. Any other server is refused.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                      password:
                        description: The key's passphrase.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                      sshPrivateKey:
                        description: The private key.
                        properties:
                          env:
                            description: Not supported.
                            properties:
                              name:
                                description: Name of the variable.
                                type: string
                            required:
                            - name
                            type: object
                          filesystem:
                            description: Not supported.
                            properties:
                              path:
                                description: Path of the file.
                                type: string
                            required:
                            - path
                            type: object
                          literal:
                            description: For type Literal.
                            properties:
                              value:
                                description: The value.
                                type: string
                            required:
                            - value
                            type: object
                          path:
                            description: 'Only in secretsRef: read the name of this
                              entry as a path into a structured value, such as `db.password`.'
                            type: boolean
                          secret:
                            description: For type Secret.
                            properties:
                              key:
                                description: The key.
                                type: string
                              name:
                                description: Name of the Secret.
                                type: string
                              namespace:
                                description: Empty, or the Stack's own namespace.
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          type:
                            description: '`Secret` or `Literal`. `Env` and `FS` stall
                              the Stack, because they would read the operator''s environment
                              or files.'
                            enum:
                            - Secret
                            - Literal
                            - Env
                            - FS
                            type: string
                        required:
                        - type
                        type: object
                    required:
                    - sshPrivateKey
                    type: object
                type: object
              gitAuthSecret:
                description: |-
                  A Secret with `sshPrivateKey` (and `password`, `knownHosts`), `accessToken`, or `username`
                  and `password`. gitAuth wins over it.
                type: string
              historyLimit:
                description: How many finished runs keep their Job and ConfigMap.
                  The default is 5. A run that the status names is always kept.
                format: int32
                minimum: 0
                type: integer
              notify:
                description: Where to send notifications about failures, plans and
                  the like.
                items:
                  description: Notification says where to send messages about a Stack.
                  properties:
                    format:
                      description: '`CloudEvents` (the default) or `Slack`.'
                      enum:
                      - CloudEvents
                      - Slack
                      type: string
                    "on":
                      description: |-
                        Any of `failed`, `stalled`, `awaiting-approval`, `rejected`, `drifted`, `expiring` and `succeeded`.
                        The default is all but `succeeded`.
                      items:
                        description: Occasion is a kind of event about which a Stack
                          can send a notification.
                        enum:
                        - failed
                        - stalled
                        - awaiting-approval
                        - rejected
                        - drifted
                        - expiring
                        - succeeded
                        type: string
                      type: array
                    secretName:
                      description: A Secret whose entry `url` is the address to send
                        to. If it also has an entry named `key`, messages are signed
                        with that value.
                      minLength: 1
                      type: string
                    "true":
                      description: The same as `on`. kubectl reads YAML 1.1, in which
                        an unquoted key `on` becomes `true`.
                      items:
                        description: Occasion is a kind of event about which a Stack
                          can send a notification.
                        enum:
                        - failed
                        - stalled
                        - awaiting-approval
                        - rejected
                        - drifted
                        - expiring
                        - succeeded
                        type: string
                      type: array
                  required:
                  - secretName
                  type: object
                maxItems: 8
                type: array
              oidc:
                description: Log in to Pulumi Cloud with the pod's ServiceAccount,
                  in place of a stored token.
                properties:
                  expiration:
                    description: |-
                      The lifetime to request for the token. The token is renewed between Pulumi's commands, so each command has to end
                      within this time. The default is 24h.
                    pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                    type: string
                  organization:
                    description: The Pulumi organization that has the cluster as an
                      OIDC issuer.
                    pattern: ^[-.\w]+$
                    type: string
                  team:
                    description: Act as this team.
                    type: string
                  user:
                    description: Act as this user.
                    type: string
                required:
                - organization
                type: object
                x-kubernetes-validations:
                - message: set either team or user, not both
                  rule: '!(has(self.team) && has(self.user))'
              onDrift:
                description: What to do about drift. Report, the default, only sets
                  the condition Drifted. Repair also runs an update that refreshes
                  first.
                enum:
                - Report
                - Repair
                type: string
              onEviction:
                description: |-
                  What an eviction does: `Finish` (the default) lets the operation end within the grace period,
                  `Block` makes drains wait for it, `Cancel` stops it at the next checkpoint.
                enum:
                - Finish
                - Block
                - Cancel
                type: string
              outputsRef:
                additionalProperties:
                  description: OutputRef selects an output of another Stack.
                  properties:
                    json:
                      description: Read the value as JSON, so that an output which
                        is not a string keeps its type.
                      type: boolean
                    key:
                      description: The output's key in that Stack's outputs Secret.
                        It is the output's name, unless the name is not valid as the
                        key of a Secret.
                      minLength: 1
                      type: string
                    stack:
                      description: Name of the Stack.
                      type: string
                  required:
                  - key
                  - stack
                  type: object
                description: |-
                  Configuration from the outputs of other Stacks in this namespace. A plain output stays plain,
                  and a secret one stays secret. A change to a value starts a run.
                type: object
              paths:
                description: Globs, from the root of the repository. A new commit
                  starts a run only if it changes a file that matches.
                items:
                  type: string
                type: array
              planMatch:
                description: |-
                  How closely an approved update must match its plan. `Values` (the default): it must have the plan's steps and values. `Steps`: the
                  same resources and properties must change, but their values may differ, as a timestamp does.
                enum:
                - Values
                - Steps
                type: string
              policyPacks:
                description: Paths of Pulumi policy packs, from the project's directory.
                  They check a preview first, so a violation changes nothing.
                items:
                  pattern: ^[^,"\r\n]+$
                  type: string
                type: array
              prerequisites:
                description: Stacks in this namespace that are updated before this
                  one, and destroyed after it.
                items:
                  description: Prerequisite is a Stack that has to be up to date first.
                  properties:
                    name:
                      description: Name of the Stack.
                      type: string
                    requirement:
                      description: What the prerequisite must meet besides having
                        succeeded.
                      properties:
                        succeededWithinDuration:
                          description: If the prerequisite's last success is older
                            than this, the prerequisite is run again first.
                          pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                          type: string
                      type: object
                    rerunOnChange:
                      description: Run this Stack again when the prerequisite's outputs
                        change.
                      type: boolean
                  required:
                  - name
                  type: object
                type: array
              preview:
                description: Preview instead of updating. Such a Stack never destroys.
                type: boolean
              programRef:
                description: A Program in this namespace. Used when neither git nor
                  fluxSource is set.
                properties:
                  name:
                    description: Name of the Program.
                    type: string
                required:
                - name
                type: object
              projectRepo:
                description: 'URL of a git repository: https, http, ssh or the scp
                  form.'
                type: string
              promoteAfter:
                description: Deploy only the commits of the branch that have passed
                  each of these gates.
                items:
                  description: Gate is something that a commit must have passed before
                    the Stack takes it. It names either a Stack or a status.
                  properties:
                    namespace:
                      description: The namespace of that Stack, if it is another.
                        That Stack must then list this one in its annotation stackjob.io/promotes-to.
                      type: string
                    soak:
                      description: How long ago the commit must have passed, such
                        as `30m`.
                      pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                      type: string
                    stack:
                      description: A Stack that must have applied the commit, or skipped
                        it by `paths` while it was Ready.
                      minLength: 1
                      type: string
                    status:
                      description: The name of a status or a check that must have
                        succeeded for the commit on the forge. It needs spec.forge.
                      minLength: 1
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: set either stack or status
                    rule: has(self.stack) != has(self.status)
                  - message: namespace needs stack
                    rule: '!has(self.__namespace__) || has(self.stack)'
                maxItems: 16
                type: array
              pullRequests:
                description: Preview each open pull request that targets spec.branch
                  and touches spec.paths. It needs forge.
                properties:
                  approveOnMerge:
                    description: Under spec.approval, let a merge approve the plan
                      that its pull request last showed.
                    type: boolean
                  envRefs:
                    additionalProperties:
                      description: ResourceRef is a value, given literally or by a
                        Secret.
                      properties:
                        env:
                          description: Not supported.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                          required:
                          - name
                          type: object
                        filesystem:
                          description: Not supported.
                          properties:
                            path:
                              description: Path of the file.
                              type: string
                          required:
                          - path
                          type: object
                        literal:
                          description: For type Literal.
                          properties:
                            value:
                              description: The value.
                              type: string
                          required:
                          - value
                          type: object
                        path:
                          description: 'Only in secretsRef: read the name of this
                            entry as a path into a structured value, such as `db.password`.'
                          type: boolean
                        secret:
                          description: For type Secret.
                          properties:
                            key:
                              description: The key.
                              type: string
                            name:
                              description: Name of the Secret.
                              type: string
                            namespace:
                              description: Empty, or the Stack's own namespace.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        type:
                          description: '`Secret` or `Literal`. `Env` and `FS` stall
                            the Stack, because they would read the operator''s environment
                            or files.'
                          enum:
                          - Secret
                          - Literal
                          - Env
                          - FS
                          type: string
                      required:
                      - type
                      type: object
                    description: |-
                      Environment variables of previews. If this, envSecrets or envs is set, previews get neither the Stack's variables nor its login to
                      Pulumi Cloud, even under trustBranches.
                    type: object
                  envSecrets:
                    description: Secrets whose keys become variables of previews.
                    items:
                      type: string
                    type: array
                  envs:
                    description: ConfigMaps whose keys become variables of previews.
                    items:
                      type: string
                    type: array
                  limit:
                    description: How many pull requests have a preview at once. The
                      default is 10.
                    format: int32
                    minimum: 1
                    type: integer
                  oidc:
                    description: How previews log in to Pulumi Cloud with their ServiceAccount.
                    properties:
                      expiration:
                        description: |-
                          The lifetime to request for the token. The token is renewed between Pulumi's commands, so each command has to end
                          within this time. The default is 24h.
                        pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                        type: string
                      organization:
                        description: The Pulumi organization that has the cluster
                          as an OIDC issuer.
                        pattern: ^[-.\w]+$
                        type: string
                      team:
                        description: Act as this team.
                        type: string
                      user:
                        description: Act as this user.
                        type: string
                    required:
                    - organization
                    type: object
                    x-kubernetes-validations:
                    - message: set either team or user, not both
                      rule: '!(has(self.team) && has(self.user))'
                  outputsRef:
                    additionalProperties:
                      description: OutputRef selects an output of another Stack.
                      properties:
                        json:
                          description: Read the value as JSON, so that an output which
                            is not a string keeps its type.
                          type: boolean
                        key:
                          description: The output's key in that Stack's outputs Secret.
                            It is the output's name, unless the name is not valid
                            as the key of a Secret.
                          minLength: 1
                          type: string
                        stack:
                          description: Name of the Stack.
                          type: string
                      required:
                      - key
                      - stack
                      type: object
                    description: Configuration of previews from the outputs of other
                      Stacks.
                    type: object
                  podTemplate:
                    description: |-
                      The pod template of previews, in place of the one in workspaceTemplate. Without trustBranches, it is required if the Stack's template
                      has anything that may carry credentials, such as volumes, annotations or more containers.
                    properties:
                      metadata:
                        description: Labels and annotations of the pod.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations to add.
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels to add.
                            type: object
                        type: object
                      spec:
                        description: Part of a PodSpec. A field that PodSpec lacks
                          stalls the Stack.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  secretsRef:
                    additionalProperties:
                      description: ResourceRef is a value, given literally or by a
                        Secret.
                      properties:
                        env:
                          description: Not supported.
                          properties:
                            name:
                              description: Name of the variable.
                              type: string
                          required:
                          - name
                          type: object
                        filesystem:
                          description: Not supported.
                          properties:
                            path:
                              description: Path of the file.
                              type: string
                          required:
                          - path
                          type: object
                        literal:
                          description: For type Literal.
                          properties:
                            value:
                              description: The value.
                              type: string
                          required:
                          - value
                          type: object
                        path:
                          description: 'Only in secretsRef: read the name of this
                            entry as a path into a structured value, such as `db.password`.'
                          type: boolean
                        secret:
                          description: For type Secret.
                          properties:
                            key:
                              description: The key.
                              type: string
                            name:
                              description: Name of the Secret.
                              type: string
                            namespace:
                              description: Empty, or the Stack's own namespace.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        type:
                          description: '`Secret` or `Literal`. `Env` and `FS` stall
                            the Stack, because they would read the operator''s environment
                            or files.'
                          enum:
                          - Secret
                          - Literal
                          - Env
                          - FS
                          type: string
                      required:
                      - type
                      type: object
                    description: |-
                      Secret configuration of previews. Unless trustBranches is set, each key of the Stack's secret configuration and of spec.outputsRef
                      needs an entry here or in spec.pullRequests.outputsRef.
                    type: object
                  serviceAccountName:
                    description: The ServiceAccount that the pods of previews run
                      as. It is required, unless trustBranches is set.
                    type: string
                  trustBranches:
                    description: |-
                      Give previews the Stack's credentials, which exposes them to anyone who can push a branch. The other fields here still replace the
                      Stack's. Without this, previews have only the credentials that are named here.
                    type: boolean
                type: object
              refresh:
                description: Refresh the state as part of each update or preview.
                type: boolean
              repoDir:
                description: The project's directory in the repository.
                type: string
              resyncFrequencySeconds:
                description: Seconds between polls of the branch, and between resyncs.
                  The default and the minimum are both 60.
                format: int64
                type: integer
              retryMaxBackoffDurationSeconds:
                description: The longest wait between retries, in seconds. The default
                  is 300.
                format: int64
                type: integer
              retryOnUpdateConflict:
                description: Keep retrying for as long as someone else has the stack
                  locked, beyond the usual three retries.
                type: boolean
              runProgram:
                description: Run the program during a destroy, as delete hooks require.
                type: boolean
              secrets:
                additionalProperties:
                  type: string
                description: Secret configuration, in clear text. Prefer secretsRef.
                type: object
              secretsProvider:
                description: Secrets provider of a stack that the operator creates.
                  An existing stack keeps the provider that it has.
                type: string
              secretsRef:
                additionalProperties:
                  description: ResourceRef is a value, given literally or by a Secret.
                  properties:
                    env:
                      description: Not supported.
                      properties:
                        name:
                          description: Name of the variable.
                          type: string
                      required:
                      - name
                      type: object
                    filesystem:
                      description: Not supported.
                      properties:
                        path:
                          description: Path of the file.
                          type: string
                      required:
                      - path
                      type: object
                    literal:
                      description: For type Literal.
                      properties:
                        value:
                          description: The value.
                          type: string
                      required:
                      - value
                      type: object
                    path:
                      description: 'Only in secretsRef: read the name of this entry
                        as a path into a structured value, such as `db.password`.'
                      type: boolean
                    secret:
                      description: For type Secret.
                      properties:
                        key:
                          description: The key.
                          type: string
                        name:
                          description: Name of the Secret.
                          type: string
                        namespace:
                          description: Empty, or the Stack's own namespace.
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    type:
                      description: '`Secret` or `Literal`. `Env` and `FS` stall the
                        Stack, because they would read the operator''s environment
                        or files.'
                      enum:
                      - Secret
                      - Literal
                      - Env
                      - FS
                      type: string
                  required:
                  - type
                  type: object
                description: Secret configuration, usually from Secrets. A change
                  to a value starts a run.
                type: object
              serviceAccountName:
                description: The ServiceAccount of the pod. The default is `default`.
                type: string
              shallow:
                description: Fetch the commit without its history.
                type: boolean
              skipInstall:
                description: Do not run `pulumi install`, because the image has what
                  the program needs.
                type: boolean
              stack:
                description: 'The Pulumi stack: `dev`, `org/dev` or `org/project/dev`.'
                minLength: 1
                type: string
              suspend:
                description: |-
                  Start no new run, not even a destroy, unless a StackOperation asks for it. A run that has begun its operation goes on, and a run that
                  has not is withdrawn.
                type: boolean
              targetDependents:
                description: Also include the resources that depend on those in targets.
                type: boolean
              targets:
                description: URNs to which an update or a preview is limited.
                items:
                  type: string
                type: array
              terminationGracePeriodSeconds:
                description: How long a deleted or evicted pod may take to finish
                  its operation. The default is 3600.
                format: int64
                minimum: 1
                type: integer
              timeout:
                description: Cancel an operation gracefully after this long. Scheduling,
                  fetch and install together have a separate limit of the same length.
                pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                type: string
              updateTemplate:
                description: Options for every operation.
                properties:
                  apiVersion:
                    description: Has no effect.
                    type: string
                  kind:
                    description: Has no effect.
                    type: string
                  metadata:
                    description: Its labels and annotations go on the Job. The rest
                      has no effect.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add.
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: The options.
                    properties:
                      continueOnError:
                        description: Go on with other resources after one fails.
                        type: boolean
                      expectNoChanges:
                        description: Fail an update, preview or refresh that finds
                          changes.
                        type: boolean
                      message:
                        description: The message in Pulumi's history. The default
                          says what started the run.
                        type: string
                      parallel:
                        description: How many resource operations may run at once.
                        format: int32
                        type: integer
                      refresh:
                        description: Refresh as part of an update, preview or destroy.
                        type: boolean
                      remove:
                        description: Remove the stack from the backend after a destroy
                          has emptied it.
                        type: boolean
                      replace:
                        description: URNs of resources that each update replaces even
                          if they have not changed. Previews show those replacements
                          too.
                        items:
                          type: string
                        type: array
                      runProgram:
                        description: Run the program during a refresh or a destroy.
                        type: boolean
                      stackName:
                        description: Replaces spec.stack.
                        type: string
                      target:
                        description: URNs to which every operation is limited, a destroy
                          too.
                        items:
                          type: string
                        type: array
                      targetDependents:
                        description: Include what depends on the targets.
                        type: boolean
                      ttlAfterCompleted:
                        description: |-
                          Remove a finished Job and its pod after this long. The run's ConfigMap with its results stays, up to historyLimit. It does not apply
                          to the destroy of a deleted Stack.
                        pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                        type: string
                      type:
                        description: The operation to run in place of an update. It
                          does not affect the destroy of a deleted Stack.
                        enum:
                        - up
                        - preview
                        - refresh
                        - destroy
                        type: string
                      workspaceName:
                        description: Has no effect.
                        type: string
                    type: object
                  status:
                    description: Has no effect.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              useLocalStackOnly:
                description: Fail if the backend has no such stack, instead of creating
                  it.
                type: boolean
              valuesInComments:
                description: Shows the values of properties in comments on a forge,
                  in summary.md and in `stackjob diff -o markdown`. Secrets stay masked.
                type: boolean
              windows:
                description: When updates and destroys may start.
                items:
                  description: Window is a period in which updates and destroys are
                    allowed to start, or are forbidden to.
                  properties:
                    duration:
                      description: How long the window stays open each time.
                      pattern: ^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$
                      type: string
                    from:
                      description: 'The start of a one-time window such as a freeze,
                        in place of a schedule: `2026-12-20`, `2026-12-20T18:00`,
                        or a time with its offset.'
                      type: string
                    kind:
                      description: '`Allow` or `Deny`. If there is any Allow window,
                        runs start only inside one. Deny wins over Allow.'
                      enum:
                      - Allow
                      - Deny
                      type: string
                    schedule:
                      description: When the window opens, as the five fields of a
                        crontab, such as `0 9 * * MON-THU`.
                      maxLength: 200
                      type: string
                    timeZone:
                      description: A name such as `Europe/Berlin`. The default is
                        UTC.
                      type: string
                    until:
                      description: The end of a one-time window. A date means the
                        start of that day.
                      type: string
                  required:
                  - kind
                  type: object
                maxItems: 20
                type: array
              workingTree:
                description: Files that `stackjob preview --dir` has sent. Only the
                  short-lived Stack of that command may have them.
                properties:
                  dir:
                    description: The project's directory among the files, if there
                      is no git source.
                    type: string
                  secretName:
                    description: The Secret that has the files.
                    type: string
                required:
                - secretName
                type: object
              workspaceReclaimPolicy:
                description: 'Has no effect: no pod outlives its run.'
                enum:
                - Retain
                - Delete
                type: string
              workspaceTemplate:
                description: Changes to the pod that runs Pulumi.
                properties:
                  apiVersion:
                    description: Has no effect.
                    type: string
                  kind:
                    description: Has no effect.
                    type: string
                  metadata:
                    description: Its labels and annotations go on the Job. The rest
                      has no effect.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add.
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: The changes.
                    properties:
                      env:
                        description: Environment of the pulumi container. It wins
                          over envRefs and backend.
                        items:
                          description: EnvVar represents an environment variable present
                            in a Container.
                          properties:
                            name:
                              description: |-
                                Name of the environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            value:
                              description: |-
                                Variable references $(VAR_NAME) are expanded
                                using the previously defined environment variables in the container and
                                any service environment variables. If a variable cannot be resolved,
                                the reference in the input string will be unchanged. Double $$ are reduced
                                to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                Escaped references will never be expanded, regardless of whether the variable
                                exists or not.
                                Defaults to "".
                              type: string
                            valueFrom:
                              description: Source for the environment variable's value.
                                Cannot be used if value is not empty.
                              properties:
                                configMapKeyRef:
                                  description: Selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: |-
                                        The key to select from the ConfigMap's Data field.
                                        Keys in the BinaryData field are not currently propagated to container env vars.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the ConfigMap or
                                        its key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fieldRef:
                                  description: |-
                                    Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                    spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                  properties:
                                    apiVersion:
                                      description: Version of the schema the FieldPath
                                        is written in terms of, defaults to "v1".
                                      type: string
                                    fieldPath:
                                      description: Path of the field to select in
                                        the specified API version.
                                      type: string
                                  required:
                                  - fieldPath
                                  type: object
                                  x-kubernetes-map-type: atomic
                                fileKeyRef:
                                  description: |-
                                    FileKeyRef selects a key of the env file.
                                    Requires the EnvFiles feature gate to be enabled.
                                  properties:
                                    key:
                                      description: |-
                                        The key within the env file. An invalid key will prevent the pod from starting.
                                        The keys defined within a source may consist of any printable ASCII characters except '='.
                                        During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                      type: string
                                    optional:
                                      default: false
                                      description: |-
                                        Specify whether the file or its key must be defined. If the file or key
                                        does not exist, then the env var is not published.
                                        If optional is set to true and the specified key does not exist,
                                        the environment variable will not be set in the Pod's containers.

                                        If optional is set to false and the specified key does not exist,
                                        an error will be returned during Pod creation.
                                      type: boolean
                                    path:
                                      description: |-
                                        The path within the volume from which to select the file.
                                        Must be relative and may not contain the '..' path or start with '..'.
                                      type: string
                                    volumeName:
                                      description: The name of the volume mount containing
                                        the env file.
                                      type: string
                                  required:
                                  - key
                                  - path
                                  - volumeName
                                  type: object
                                  x-kubernetes-map-type: atomic
                                resourceFieldRef:
                                  description: |-
                                    Selects a resource of the container: only resources limits and requests
                                    (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                  properties:
                                    containerName:
                                      description: 'Container name: required for volumes,
                                        optional for env vars'
                                      type: string
                                    divisor:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: Specifies the output format of
                                        the exposed resources, defaults to "1"
                                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                      x-kubernetes-int-or-string: true
                                    resource:
                                      description: 'Required: resource to select'
                                      type: string
                                  required:
                                  - resource
                                  type: object
                                  x-kubernetes-map-type: atomic
                                secretKeyRef:
                                  description: Selects a key of a secret in the pod's
                                    namespace
                                  properties:
                                    key:
                                      description: The key of the secret to select
                                        from.  Must be a valid secret key.
                                      type: string
                                    name:
                                      default: ""
                                      description: |-
                                        Name of the referent.
                                        This field is effectively required, but due to backwards compatibility is
                                        allowed to be empty. Instances of this type with an empty value here are
                                        almost certainly wrong.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    optional:
                                      description: Specify whether the Secret or its
                                        key must be defined
                                      type: boolean
                                  required:
                                  - key
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                          required:
                          - name
                          type: object
                        type: array
                      envFrom:
                        description: Sources of environment for the pulumi container.
                        items:
                          description: EnvFromSource represents the source of a set
                            of ConfigMaps or Secrets
                          properties:
                            configMapRef:
                              description: The ConfigMap to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap must
                                    be defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                            prefix:
                              description: |-
                                Optional text to prepend to the name of each environment variable.
                                May consist of any printable ASCII characters except '='.
                              type: string
                            secretRef:
                              description: The Secret to select from
                              properties:
                                name:
                                  default: ""
                                  description: |-
                                    Name of the referent.
                                    This field is effectively required, but due to backwards compatibility is
                                    allowed to be empty. Instances of this type with an empty value here are
                                    almost certainly wrong.
                                    More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                  type: string
                                optional:
                                  description: Specify whether the Secret must be
                                    defined
                                  type: boolean
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                        type: array
                      flux:
                        description: A tar.gz of the project, by URL and digest, such
                          as a Flux artifact. Used only if the Stack's spec names
                          no source.
                        properties:
                          digest:
                            description: Digest of the archive, such as `sha256:...`.
                            type: string
                          dir:
                            description: The project's directory in the archive.
                            type: string
                          url:
                            description: URL of the archive.
                            type: string
                        type: object
                      git:
                        description: A git source, for a Stack that names no source
                          itself.
                        properties:
                          auth:
                            description: Credentials for the repository.
                            properties:
                              githubApp:
                                description: An installation of a GitHub App.
                                properties:
                                  appID:
                                    description: The App's id.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  installationID:
                                    description: The installation's id.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                  privateKey:
                                    description: The App's private key, in PEM.
                                    properties:
                                      key:
                                        description: The key of the secret to select
                                          from.  Must be a valid secret key.
                                        type: string
                                      name:
                                        default: ""
                                        description: |-
                                          Name of the referent.
                                          This field is effectively required, but due to backwards compatibility is
                                          allowed to be empty. Instances of this type with an empty value here are
                                          almost certainly wrong.
                                          More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                        type: string
                                      optional:
                                        description: Specify whether the Secret or
                                          its key must be defined
                                        type: boolean
                                    required:
                                    - key
                                    type: object
                                    x-kubernetes-map-type: atomic
                                type: object
                              knownHosts:
                                description: The SSH server's keys, as in a known_hosts
                                  file. May be a Literal. The default is the Stack's
                                  gitAuth.sshAuth.knownHosts.
                                properties:
                                  env:
                                    description: Not supported.
                                    properties:
                                      name:
                                        description: Name of the variable.
                                        type: string
                                    required:
                                    - name
                                    type: object
                                  filesystem:
                                    description: Not supported.
                                    properties:
                                      path:
                                        description: Path of the file.
                                        type: string
                                    required:
                                    - path
                                    type: object
                                  literal:
                                    description: For type Literal.
                                    properties:
                                      value:
                                        description: The value.
                                        type: string
                                    required:
                                    - value
                                    type: object
                                  path:
                                    description: 'Only in secretsRef: read the name
                                      of this entry as a path into a structured value,
                                      such as `db.password`.'
                                    type: boolean
                                  secret:
                                    description: For type Secret.
                                    properties:
                                      key:
                                        description: The key.
                                        type: string
                                      name:
                                        description: Name of the Secret.
                                        type: string
                                      namespace:
                                        description: Empty, or the Stack's own namespace.
                                        type: string
                                    required:
                                    - key
                                    - name
                                    type: object
                                  type:
                                    description: '`Secret` or `Literal`. `Env` and
                                      `FS` stall the Stack, because they would read
                                      the operator''s environment or files.'
                                    enum:
                                    - Secret
                                    - Literal
                                    - Env
                                    - FS
                                    type: string
                                required:
                                - type
                                type: object
                              password:
                                description: The user's password, or the key's passphrase.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              sshPrivateKey:
                                description: An SSH private key.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              token:
                                description: A token.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              username:
                                description: A user name.
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                          dir:
                            description: The project's directory in the repository.
                            type: string
                          ref:
                            description: A commit id, or a ref. A ref is looked up,
                              but not polled for new commits.
                            type: string
                          shallow:
                            description: Fetch the commit without its history.
                            type: boolean
                          url:
                            description: URL of the repository.
                            type: string
                        type: object
                      image:
                        description: An image with the Pulumi CLI on its PATH.
                        type: string
                      imagePullPolicy:
                        description: Pull policy of the Pulumi image.
                        type: string
                      local:
                        description: A project that is in the image, for a Stack that
                          names no source itself.
                        properties:
                          dir:
                            description: The project's directory. The pod's user must
                              be able to write to it.
                            type: string
                        type: object
                      podTemplate:
                        description: A strategic merge patch for the pod. Extra containers
                          become native sidecars.
                        properties:
                          metadata:
                            description: Labels and annotations of the pod.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                description: Annotations to add.
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                description: Labels to add.
                                type: object
                            type: object
                          spec:
                            description: Part of a PodSpec. A field that PodSpec lacks
                              stalls the Stack.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                      projectInfo:
                        description: An empty project, for a Stack that names no source
                          itself.
                        properties:
                          name:
                            description: Name of the project.
                            type: string
                          runtime:
                            description: The project's runtime, such as `nodejs`.
                            type: string
                        type: object
                      pulumiLogLevel:
                        description: Verbosity of the Pulumi CLI's own log.
                        format: int32
                        minimum: 0
                        type: integer
                      resources:
                        description: Resources of the pulumi container.
                        properties:
                          claims:
                            description: |-
                              Claims lists the names of resources, defined in spec.resourceClaims,
                              that are used by this container.

                              This field depends on the
                              DynamicResourceAllocation feature gate.

                              This field is immutable. It can only be set for containers.
                            items:
                              description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                              properties:
                                name:
                                  description: |-
                                    Name must match the name of one entry in pod.spec.resourceClaims of
                                    the Pod where this field is used. It makes that resource available
                                    inside a container.
                                  type: string
                                request:
                                  description: |-
                                    Request is the name chosen for a request in the referenced claim.
                                    If empty, everything from the claim is made available, otherwise
                                    only the result of this request.
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          limits:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Limits describes the maximum amount of compute resources allowed.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                          requests:
                            additionalProperties:
                              anyOf:
                              - type: integer
                              - type: string
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            description: |-
                              Requests describes the minimum amount of compute resources required.
                              If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                              otherwise to an implementation-defined value. Requests cannot exceed Limits.
                              More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                            type: object
                        type: object
                      securityProfile:
                        description: |-
                          The Pod Security level that the pod meets: `restricted` (the default) or `baseline`. Any other value requires `image`, counts as
                          `baseline`, and gives each run a warning.
                        type: string
                      serviceAccountName:
                        description: The ServiceAccount of the pod. It wins over the
                          Stack's.
                        type: string
                      serviceTemplate:
                        description: 'Has no effect: there is no Service.'
                        properties:
                          metadata:
                            description: Has no effect.
                            properties:
                              annotations:
                                additionalProperties:
                                  type: string
                                description: Annotations to add.
                                type: object
                              labels:
                                additionalProperties:
                                  type: string
                                description: Labels to add.
                                type: object
                            type: object
                        type: object
                      stacks:
                        description: Settings by stack name. Only the entry for spec.stack
                          applies, and the Stack's fields win over it.
                        items:
                          description: WorkspaceStack holds settings for one stack.
                          properties:
                            config:
                              description: Configuration.
                              items:
                                description: ConfigItem is one configuration value.
                                properties:
                                  key:
                                    description: The key.
                                    type: string
                                  path:
                                    description: Read the key as a path into a structured
                                      value. The value must then be a string.
                                    type: boolean
                                  secret:
                                    description: Encrypt the value.
                                    type: boolean
                                  value:
                                    description: The value, of any JSON type.
                                    x-kubernetes-preserve-unknown-fields: true
                                  valueFrom:
                                    description: Read the value from an environment
                                      variable or a file of the pulumi container,
                                      in place of value.
                                    properties:
                                      env:
                                        description: An environment variable.
                                        type: string
                                      json:
                                        description: Read the value as JSON.
                                        type: boolean
                                      path:
                                        description: A file.
                                        type: string
                                    type: object
                                required:
                                - key
                                type: object
                              type: array
                            create:
                              description: Whether to create the stack if the backend
                                does not have it. The default is true, and false means
                                the same as spec.useLocalStackOnly.
                              type: boolean
                            environment:
                              description: Pulumi ESC environments.
                              items:
                                type: string
                              type: array
                            name:
                              description: The stack that these settings apply to.
                              type: string
                            secretsProvider:
                              description: Secrets provider, if the stack is created.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                    type: object
                  status:
                    description: Has no effect.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
            required:
            - stack
            type: object
            x-kubernetes-validations:
            - message: set either branch or commit, not both
              rule: '!(has(self.branch) && size(self.branch) > 0 && has(self.commit)
                && size(self.commit) > 0)'
            - message: set either oidc or accessTokenSecret, not both
              rule: '!(has(self.oidc) && has(self.accessTokenSecret) && size(self.accessTokenSecret)
                > 0)'
          status:
            default:
              observedGeneration: -1
            description: StackStatus is what the operator has seen and done.
            properties:
              conditions:
                description: |-
                  Ready, and while they apply Reconciling, Stalled, Drifted, SourceUnavailable, OutputsStale,
                  WillAbandon, Pinned, Expiring, Expired, ForgeFailing, NoPreviews, NotifyFailing, CleanupFailing,
                  CopiesKept, PruneOrderUnsafe, PrerequisiteWaiting and PromotionWaiting.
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
              currentUpdate:
                description: The run in progress.
                properties:
                  claim:
                    description: Present once a pod has begun the operation.
                    properties:
                      hostname:
                        description: The name that Pulumi writes into its locks.
                        type: string
                      node:
                        description: The pod's node.
                        type: string
                      pod:
                        description: Name of the pod.
                        type: string
                      since:
                        description: When the pod claimed the run.
                        format: date-time
                        type: string
                      state:
                        description: The state that the run works on.
                        properties:
                          backend:
                            description: URL of the backend, without credentials.
                            type: string
                          empty:
                            description: The state had no resources when it was last
                              seen.
                            type: boolean
                          id:
                            description: |-
                              A digest of backend, project and stack. It is `adopted` until a run has identified the state, as for a stack that another operator
                              deployed.
                            type: string
                          identity:
                            description: The creation time of the stack's root resource,
                              by which the state is recognized after a move or a rename.
                            type: string
                          mayBeCopyOf:
                            description: |-
                              The identities of the states that the Stack wrote to later. They are kept while this state's own identity is unknown. If it turns out
                              to be one of them, this is a stale copy of a state that was moved, and its resources are not destroyed from here.
                            items:
                              type: string
                            type: array
                          mismatch:
                            description: Present if the last run that looked for the
                              state found no stack, an unexpectedly empty one, or
                              another state in its place.
                            properties:
                              identity:
                                description: The identity of the state that the run
                                  found instead. Empty if the run found no stack,
                                  or a stack without an identity.
                                type: string
                              run:
                                description: The run that found the mismatch. Set
                                  the annotation stackjob.io/accept-state to this
                                  name to accept what it found.
                                type: string
                            required:
                            - run
                            type: object
                          project:
                            description: Name of the project.
                            type: string
                          proven:
                            description: |-
                              The state is known to exist, although this entry was taken over from another operator or restored from a backup. If a run does not
                              find the state, the Stack stalls.
                            type: boolean
                          revision:
                            description: The revision that was last applied to the
                              state.
                            type: string
                          sourceID:
                            description: A digest of where the last applied revision
                              came from.
                            type: string
                          stack:
                            description: Name of the stack.
                            type: string
                        required:
                        - id
                        type: object
                    required:
                    - pod
                    - state
                    type: object
                  commit:
                    description: The revision of the source.
                    type: string
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  merged:
                    description: |-
                      For the purpose plan-and-apply: a merged pull request and the plan that it showed. If the run's own plan is the same, the merge
                      counts as its approval.
                    properties:
                      plan:
                        description: The plan of the pull request's preview.
                        properties:
                          approvedBy:
                            description: Who has approved the plan, if that is known.
                            type: string
                          changes:
                            additionalProperties:
                              format: int32
                              type: integer
                            description: How many resources each kind of change affects.
                              A plan without changes needs no approval.
                            type: object
                          configDigest:
                            description: |-
                              A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                              outputsRef.
                            type: string
                          credentialsDigest:
                            description: |-
                              A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                              the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                            type: string
                          digest:
                            description: A digest of the changes.
                            type: string
                          generation:
                            description: The Stack's generation.
                            format: int64
                            type: integer
                          id:
                            description: Identifies the plan. Set the annotation stackjob.io/approve
                              to this value to approve it.
                            type: string
                          note:
                            description: Why the plan before this one, for the same
                              input, was not carried out in full.
                            type: string
                          operation:
                            description: up, refresh, destroy, or what a StackOperation
                              asks for.
                            type: string
                          parts:
                            description: How many Secrets hold the plan.
                            format: int32
                            type: integer
                          reconcileRequest:
                            description: The value of the annotation pulumi.com/reconciliation-request.
                            type: string
                          rejection:
                            description: Present if a person has rejected the plan.
                            properties:
                              by:
                                description: Who has rejected the plan. It is empty
                                  if the annotation rejected-by did not say.
                                type: string
                              reason:
                                description: Why the plan was rejected, in that person's
                                  words.
                                type: string
                            type: object
                          revision:
                            description: The revision of the source.
                            type: string
                          run:
                            description: The run that made the plan. Its ConfigMap
                              has the summary.
                            type: string
                          stateID:
                            description: The entry of status.states that the plan
                              is for. It is empty if the plan is for the state that
                              the spec names.
                            type: string
                          trigger:
                            description: Who or what asked for the plan, such as a
                              new revision.
                            type: string
                        required:
                        - id
                        - operation
                        - run
                        type: object
                      pullRequest:
                        description: The number of the pull request.
                        format: int64
                        type: integer
                    required:
                    - plan
                    - pullRequest
                    type: object
                  name:
                    description: Name of the Job and of its ConfigMap.
                    type: string
                  override:
                    description: The value of the override-window annotation that
                      let the run start outside its window.
                    type: string
                  planID:
                    description: The id of the plan that the run must follow.
                    type: string
                  purpose:
                    description: |-
                      apply, finalize, expire, review, personal, plan, plan-and-apply, drift-check, recover, inspect, operate, edit or operation-plan.
                      Empty if another operator started the update.
                    type: string
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  repairs:
                    description: 'The run refreshes first, because a check has found
                      drift under `onDrift: Repair`.'
                    type: boolean
                  sourceID:
                    description: A digest of the source's location.
                    type: string
                  startTime:
                    description: When the run was started.
                    format: date-time
                    type: string
                  stateID:
                    description: The entry of status.states that the run works on.
                      It is empty if the run works on the state that the spec names.
                    type: string
                  trigger:
                    description: What started the run.
                    type: string
                  type:
                    description: 'The operation: up, preview, refresh, destroy, or
                      what a StackOperation asks for.'
                    type: string
                type: object
              deadRuns:
                description: Runs that were killed and may have left a lock, each
                  with the proof that it is dead.
                items:
                  description: DeadRun is a run that was killed after it had begun
                    its operation, and so may have left a lock on Pulumi's state.
                  properties:
                    hostname:
                      description: The name that Pulumi writes into its locks.
                      type: string
                    node:
                      description: The pod's node.
                      type: string
                    pod:
                      description: Name of the pod.
                      type: string
                    proof:
                      description: |-
                        Why the run is known to be dead: ContainerEnded (the kubelet reported it), NodeOutOfService (its node has that taint) or Confirmed (a
                        person said so with the annotation stackjob.io/unlock).
                      type: string
                    run:
                      description: Name of the run.
                      type: string
                    since:
                      description: When the pod claimed the run.
                      format: date-time
                      type: string
                    stateID:
                      description: The ID of the state that the run worked on.
                      type: string
                    until:
                      description: The latest time at which the run can still have
                        been running.
                      format: date-time
                      type: string
                    visited:
                      description: |-
                        No separate run is needed to clean up after this one. Either a later run has already tried to, or this run only read or edited
                        Pulumi's state, or was itself such a cleanup.
                      type: boolean
                  required:
                  - pod
                  - proof
                  - run
                  - until
                  type: object
                type: array
              deployed:
                description: The revisions that updates have deployed, oldest first.
                  A rollback to one of them removes the later revisions from the list.
                items:
                  description: Deployment is a revision that an update has deployed.
                  properties:
                    generation:
                      description: The Stack's generation when the revision was first
                        deployed.
                      format: int64
                      type: integer
                    revision:
                      description: The revision of the source.
                      type: string
                    run:
                      description: The run that first deployed the revision.
                      type: string
                    sourceID:
                      description: A digest of where the revision came from.
                      type: string
                  required:
                  - revision
                  type: object
                type: array
              expiry:
                description: When the resources are destroyed, under spec.expireAfter.
                properties:
                  at:
                    description: When the destroy is due.
                    format: date-time
                    type: string
                  expired:
                    description: A destroy has succeeded, so it is too late to postpone
                      the expiry.
                    type: boolean
                  failedRun:
                    description: The name of the run that last tried the destroy,
                      if it failed.
                    type: string
                  since:
                    description: |-
                      The time from which spec.expireAfter counts. It is usually the end of the last update that had a new revision, spec, configuration or
                      request annotation. Retries and resyncs do not move it.
                    format: date-time
                    type: string
                required:
                - since
                type: object
              exports:
                description: The objects of spec.exports, and those that it has dropped
                  and that are still to be removed.
                items:
                  description: Exported is a Secret or a ConfigMap that the operator
                    may have written for spec.exports.
                  properties:
                    kind:
                      description: Secret or ConfigMap.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              exportsFrom:
                description: The Stacks whose exports the spec refers to.
                items:
                  type: string
                type: array
              keptAnnotations:
                additionalProperties:
                  type: string
                description: The annotations suspend, pin, expire-at and abandon.
                  They are put back if the Stack is replaced by a manifest without
                  them.
                type: object
              lastDriftCheck:
                description: The last drift check.
                properties:
                  name:
                    description: Name of the Job and of its ConfigMap.
                    type: string
                  time:
                    description: When it ended.
                    format: date-time
                    type: string
                required:
                - name
                - time
                type: object
              lastSeen:
                description: The latest revision and configuration that the operator
                  has seen. They are used while the source or a Secret cannot be read.
                properties:
                  configDigest:
                    description: The digest of the configuration.
                    type: string
                  generation:
                    description: The Stack's generation when the revision was seen.
                    format: int64
                    type: integer
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request
                      when the revision was seen.
                    type: string
                  revision:
                    description: The revision of the source.
                    type: string
                type: object
              lastUpdate:
                description: |-
                  The last run that ended. A successful plan does not count. A drift check, a recovery or a StackOperation counts
                  only if it leaves the Stack failed.
                properties:
                  blockers:
                    description: 'What blocked the run: the URNs of protected resources,
                      or the holder of a lock.'
                    items:
                      type: string
                    type: array
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  failures:
                    description: How many retries of the same spec, configuration
                      and revision have failed. It is 0 after the first failure.
                    format: int64
                    type: integer
                  final:
                    description: The run is not retried, because it cannot succeed
                      until something changes, such as the spec or the source.
                    type: boolean
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  lastAttemptedCommit:
                    description: The revision that the run used.
                    type: string
                  lastResyncTime:
                    description: When the run's result was recorded.
                    format: date-time
                    type: string
                  lastSuccessfulCommit:
                    description: The revision of the last success.
                    type: string
                  message:
                    description: Why the run failed.
                    type: string
                  name:
                    description: Name of the Job and of its ConfigMap.
                    type: string
                  override:
                    description: The value of the override-window annotation that
                      let the run start outside its window. It covers the retries
                      too.
                    type: string
                  permalink:
                    description: A link to the update in Pulumi Cloud.
                    type: string
                  reason:
                    description: The reason for which the run failed, such as UpdateFailed
                      or TimedOut.
                    type: string
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  resourcesAdded:
                    description: |-
                      Since this run, a StackOperation has put resources into the state that may differ from what this run deployed. A full update is
                      therefore due.
                    type: boolean
                  state:
                    description: succeeded or failed.
                    type: string
                  stateEdited:
                    description: Since this run, a StackOperation has edited the state
                      in a way that the same update would undo. Drift is then not
                      repaired.
                    type: boolean
                  type:
                    description: 'The operation: up, preview, refresh, destroy, or
                      what a StackOperation asked for.'
                    type: string
                type: object
              merge:
                description: Whether a merged pull request approves the pending plan,
                  under approveOnMerge.
                properties:
                  differs:
                    description: Why the merge does not count as an approval. It is
                      empty if the merge counts.
                    type: string
                  parts:
                    description: How many Secrets the preview's plan is stored in.
                    format: int32
                    type: integer
                  plan:
                    description: The id of the plan.
                    type: string
                  pullRequest:
                    description: The number of the pull request. It is absent if none
                      was merged.
                    format: int64
                    type: integer
                  run:
                    description: The run of the last preview that the pull request
                      showed. If the merge counts, the update must follow that preview's
                      plan.
                    type: string
                  violated:
                    description: The merge does not count, because the update turned
                      out to differ from the plan that the pull request showed, for
                      example in a value.
                    type: boolean
                required:
                - plan
                type: object
              needs:
                description: The objects without which a destroy cannot start. The
                  deletion guard reads this.
                items:
                  description: Need is an object in the Stack's namespace without
                    which its destroy cannot start.
                  properties:
                    kind:
                      description: ServiceAccount, Secret, ConfigMap or PersistentVolumeClaim.
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              nextDriftCheck:
                description: When the next drift check is due.
                format: date-time
                type: string
              notices:
                description: What was last announced under spec.notify, and the notifications
                  that are still to be delivered.
                properties:
                  drift:
                    description: A digest of the last notice about drift.
                    type: string
                  expiry:
                    description: A digest of the last notice about the expiry.
                    type: string
                  operation:
                    description: A digest of the last notice about the plan of a StackOperation.
                    type: string
                  outcome:
                    description: A digest of the last outcome that was announced,
                      so that it is not announced again.
                    type: string
                  pending:
                    description: The notices that some receiver has not accepted yet,
                      oldest first.
                    items:
                      description: Notice is a notification about one event.
                      properties:
                        id:
                          description: Identifies the notice. It is the same in each
                            attempt to deliver it.
                          type: string
                        message:
                          description: The message of the condition that shows the
                            event.
                          type: string
                        occasion:
                          description: What has happened.
                          enum:
                          - failed
                          - stalled
                          - awaiting-approval
                          - rejected
                          - drifted
                          - expiring
                          - succeeded
                          type: string
                        reason:
                          description: The reason of the condition that shows the
                            event.
                          type: string
                        revision:
                          description: The revision of the source.
                          type: string
                        run:
                          description: The run that has the details.
                          type: string
                        takenBy:
                          description: The receivers that have accepted this notice
                            or a later one, each named by its Secret and its format.
                          items:
                            type: string
                          type: array
                        time:
                          description: When it happened.
                          format: date-time
                          type: string
                      required:
                      - id
                      - occasion
                      - time
                      type: object
                    type: array
                type: object
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              observedReconcileRequest:
                description: The value of the annotation pulumi.com/reconciliation-request
                  that the conditions describe.
                type: string
              operation:
                description: The StackOperation that is being carried out. It stays
                  here until that object's status shows that it has ended.
                properties:
                  message:
                    description: How the StackOperation ended.
                    type: string
                  name:
                    description: Name of the StackOperation.
                    type: string
                  outcome:
                    description: succeeded, failed or rejected, once the StackOperation
                      has ended.
                    type: string
                  plan:
                    description: The StackOperation's plan, while it waits for approval
                      or is being carried out.
                    properties:
                      approvedBy:
                        description: Who has approved the plan, if that is known.
                        type: string
                      changes:
                        additionalProperties:
                          format: int32
                          type: integer
                        description: How many resources each kind of change affects.
                          A plan without changes needs no approval.
                        type: object
                      configDigest:
                        description: |-
                          A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                          outputsRef.
                        type: string
                      credentialsDigest:
                        description: |-
                          A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                          the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                        type: string
                      digest:
                        description: A digest of the changes.
                        type: string
                      generation:
                        description: The Stack's generation.
                        format: int64
                        type: integer
                      id:
                        description: Identifies the plan. Set the annotation stackjob.io/approve
                          to this value to approve it.
                        type: string
                      note:
                        description: Why the plan before this one, for the same input,
                          was not carried out in full.
                        type: string
                      operation:
                        description: up, refresh, destroy, or what a StackOperation
                          asks for.
                        type: string
                      parts:
                        description: How many Secrets hold the plan.
                        format: int32
                        type: integer
                      reconcileRequest:
                        description: The value of the annotation pulumi.com/reconciliation-request.
                        type: string
                      rejection:
                        description: Present if a person has rejected the plan.
                        properties:
                          by:
                            description: Who has rejected the plan. It is empty if
                              the annotation rejected-by did not say.
                            type: string
                          reason:
                            description: Why the plan was rejected, in that person's
                              words.
                            type: string
                        type: object
                      revision:
                        description: The revision of the source.
                        type: string
                      run:
                        description: The run that made the plan. Its ConfigMap has
                          the summary.
                        type: string
                      stateID:
                        description: The entry of status.states that the plan is for.
                          It is empty if the plan is for the state that the spec names.
                        type: string
                      trigger:
                        description: Who or what asked for the plan, such as a new
                          revision.
                        type: string
                    required:
                    - id
                    - operation
                    - run
                    type: object
                  reason:
                    description: The reason with which the StackOperation ended, such
                      as Succeeded or UpdateFailed.
                    type: string
                  run:
                    description: The latest run of the StackOperation.
                    type: string
                  stalePlans:
                    description: |-
                      How many of the StackOperation's plans in a row were out of date as soon as they were made, because a referenced value had changed
                      meanwhile. After ten, the StackOperation fails.
                    format: int64
                    type: integer
                  uid:
                    description: UID of the StackOperation.
                    type: string
                required:
                - name
                - uid
                type: object
              outputs:
                description: The outputs of the last update, secret ones as "[secret]".
                  Large ones are left out.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              pastPlans:
                description: What became of the last twenty plans that are no longer
                  pending, oldest first.
                items:
                  description: PastPlan says what became of a plan that is no longer
                    pending.
                  properties:
                    approvedBy:
                      description: Who approved the plan, if that is known.
                      type: string
                    cause:
                      description: What made a replaced plan out of date, such as
                        a new revision.
                      type: string
                    id:
                      description: The plan's id.
                      type: string
                    operation:
                      description: up, refresh, destroy, or what a StackOperation
                        asked for.
                      type: string
                    outcome:
                      description: |-
                        applied, failed, rejected, replaced (it went out of date before it was applied) or dropped (it was given up for another reason, as
                        when its StackOperation was deleted).
                      type: string
                    rejection:
                      description: Present if the plan was rejected.
                      properties:
                        by:
                          description: Who has rejected the plan. It is empty if the
                            annotation rejected-by did not say.
                          type: string
                        reason:
                          description: Why the plan was rejected, in that person's
                            words.
                          type: string
                      type: object
                    revision:
                      description: The revision of the source.
                      type: string
                    run:
                      description: The run that made the plan.
                      type: string
                    trigger:
                      description: Who or what asked for the plan.
                      type: string
                    usedBy:
                      description: The run that applied the plan, or tried to.
                      type: string
                  required:
                  - id
                  - outcome
                  - run
                  type: object
                type: array
              pendingOperations:
                description: Operations on resources, such as a create, that were
                  interrupted, so that it is not known whether they took effect.
                items:
                  description: PendingOperation is an operation on a resource, such
                    as a create, that was interrupted. It is not known whether it
                    took effect.
                  properties:
                    parent:
                      description: URN of the resource's parent.
                      type: string
                    provider:
                      description: URN of the resource's provider.
                      type: string
                    run:
                      description: The run to name in the annotation stackjob.io/resolve-pending.
                      type: string
                    type:
                      description: |-
                        creating, updating, deleting, reading or importing. It is imported if a run was killed while it imported the resource as the
                        annotation stackjob.io/resolve-pending asked. Only for creating does a person have to say whether the resource exists.
                      type: string
                    unlisted:
                      description: Pulumi's state does not list this pending operation,
                        as happens when a provider crashes.
                      type: boolean
                    urn:
                      description: The resource.
                      type: string
                  required:
                  - type
                  - urn
                  type: object
                type: array
              pendingPlan:
                description: The plan that waits for approval, has been rejected,
                  or is being carried out.
                properties:
                  approvedBy:
                    description: Who has approved the plan, if that is known.
                    type: string
                  changes:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: How many resources each kind of change affects. A
                      plan without changes needs no approval.
                    type: object
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  digest:
                    description: A digest of the changes.
                    type: string
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  id:
                    description: Identifies the plan. Set the annotation stackjob.io/approve
                      to this value to approve it.
                    type: string
                  note:
                    description: Why the plan before this one, for the same input,
                      was not carried out in full.
                    type: string
                  operation:
                    description: up, refresh, destroy, or what a StackOperation asks
                      for.
                    type: string
                  parts:
                    description: How many Secrets hold the plan.
                    format: int32
                    type: integer
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  rejection:
                    description: Present if a person has rejected the plan.
                    properties:
                      by:
                        description: Who has rejected the plan. It is empty if the
                          annotation rejected-by did not say.
                        type: string
                      reason:
                        description: Why the plan was rejected, in that person's words.
                        type: string
                    type: object
                  revision:
                    description: The revision of the source.
                    type: string
                  run:
                    description: The run that made the plan. Its ConfigMap has the
                      summary.
                    type: string
                  stateID:
                    description: The entry of status.states that the plan is for.
                      It is empty if the plan is for the state that the spec names.
                    type: string
                  trigger:
                    description: Who or what asked for the plan, such as a new revision.
                    type: string
                required:
                - id
                - operation
                - run
                type: object
              planNote:
                description: |-
                  Why the last plan was not carried out in full. The text is kept here until the next plan is made. It becomes that plan's note if the
                  spec, the configuration and the revision are still the same.
                properties:
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  revision:
                    description: The revision of the source.
                    type: string
                  text:
                    description: What happened, and what a person can do about it.
                    type: string
                required:
                - text
                type: object
              prerequisitesAsked:
                description: When the Stack first asked a prerequisite to run again
                  for the run that is now due. Each prerequisite is asked only once
                  per run.
                format: date-time
                type: string
              projectInfo:
                description: The project of the last successful operation.
                properties:
                  name:
                    description: Name of the project.
                    type: string
                  runtime:
                    description: The project's runtime, such as `nodejs`.
                    type: string
                type: object
              promotion:
                description: Which commit has passed spec.promoteAfter, and which
                  one waits.
                properties:
                  passed:
                    description: The newest commit that has passed every gate, or
                      that a person has let through. The Stack deploys this commit.
                    type: string
                  spent:
                    description: The value of the annotation stackjob.io/promote,
                      once the Stack has run that commit. It does not let the commit
                      through again.
                    type: string
                  until:
                    description: When it will have passed, if it only waits for a
                      soak to end.
                    format: date-time
                    type: string
                  waiting:
                    description: The commit at the head of the branch, if it has not
                      passed. Set the annotation stackjob.io/promote to this value
                      to let it through.
                    type: string
                  waitsFor:
                    description: What that commit waits for.
                    type: string
                type: object
              repair:
                description: 'The drift that the latest checks have found, under `onDrift:
                  Repair`.'
                properties:
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  due:
                    description: The next update refreshes first, and so puts the
                      resources back.
                    type: boolean
                  found:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: How many checks in a row have found each resource
                      to differ.
                    type: object
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  revision:
                    description: The revision of that update.
                    type: string
                type: object
              reruns:
                description: Present while the Stack keeps running because referenced
                  values change after each run.
                properties:
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  count:
                    description: How many times in a row the referenced values have
                      changed.
                    format: int64
                    type: integer
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  differing:
                    description: The referenced objects that changed.
                    items:
                      type: string
                    type: array
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  parts:
                    additionalProperties:
                      type: string
                    description: A digest of each referenced object as of the last
                      change, by its kind and name.
                    type: object
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  revision:
                    description: The revision of the source.
                    type: string
                  sequence:
                    description: The number of the latest run when the values last
                      changed.
                    format: int64
                    type: integer
                  versions:
                    description: A digest of the resource versions of the referenced
                      objects.
                    type: string
                required:
                - count
                - sequence
                type: object
              sequence:
                description: The number of the latest run. Runs are numbered from
                  1, and a run's name ends in its number.
                format: int64
                type: integer
              settled:
                description: |-
                  The outcome of the latest change to the Stack or its source. It is present only once nothing more will happen by itself, such as a
                  retry. Pipelines wait for it.
                properties:
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  outcome:
                    description: |-
                      succeeded, failed, awaiting-approval or rejected. In place of succeeded, a pinned Stack has `pinned` and an expired Stack
                      has `expired`.
                    type: string
                  request:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  revision:
                    description: The revision of the source.
                    type: string
                  run:
                    description: The run whose ConfigMap has the details. Empty if
                      the Stack failed before a run could start, as with an invalid
                      spec.
                    type: string
                required:
                - generation
                - outcome
                type: object
              spentMerges:
                description: |-
                  The merged pull requests that can approve no further plan, because an update has already used their approval or deployed their
                  commit.
                items:
                  description: |-
                    SpentMerge is a merged pull request that can approve no further plan, because an update has already used its approval or deployed its
                    commit.
                  properties:
                    pullRequest:
                      description: The number of the pull request.
                      format: int64
                      type: integer
                    retrying:
                      description: The revision of the update that used the merge,
                        if that update failed. The merge still approves the retries
                        of that revision.
                      type: string
                  required:
                  - pullRequest
                  type: object
                type: array
              stateChangedBy:
                description: The last run that created the Pulumi stack or changed
                  its state. Open pull requests are previewed again after such a run.
                type: string
              states:
                description: |-
                  The Pulumi states that this Stack has written to, oldest first. Under destroyOnFinalize, deleting the
                  Stack destroys the resources of each.
                items:
                  description: State identifies the state of a Pulumi stack.
                  properties:
                    backend:
                      description: URL of the backend, without credentials.
                      type: string
                    empty:
                      description: The state had no resources when it was last seen.
                      type: boolean
                    id:
                      description: |-
                        A digest of backend, project and stack. It is `adopted` until a run has identified the state, as for a stack that another operator
                        deployed.
                      type: string
                    identity:
                      description: The creation time of the stack's root resource,
                        by which the state is recognized after a move or a rename.
                      type: string
                    mayBeCopyOf:
                      description: |-
                        The identities of the states that the Stack wrote to later. They are kept while this state's own identity is unknown. If it turns out
                        to be one of them, this is a stale copy of a state that was moved, and its resources are not destroyed from here.
                      items:
                        type: string
                      type: array
                    mismatch:
                      description: Present if the last run that looked for the state
                        found no stack, an unexpectedly empty one, or another state
                        in its place.
                      properties:
                        identity:
                          description: The identity of the state that the run found
                            instead. Empty if the run found no stack, or a stack without
                            an identity.
                          type: string
                        run:
                          description: The run that found the mismatch. Set the annotation
                            stackjob.io/accept-state to this name to accept what it
                            found.
                          type: string
                      required:
                      - run
                      type: object
                    project:
                      description: Name of the project.
                      type: string
                    proven:
                      description: |-
                        The state is known to exist, although this entry was taken over from another operator or restored from a backup. If a run does not
                        find the state, the Stack stalls.
                      type: boolean
                    revision:
                      description: The revision that was last applied to the state.
                      type: string
                    sourceID:
                      description: A digest of where the last applied revision came
                        from.
                      type: string
                    stack:
                      description: Name of the stack.
                      type: string
                  required:
                  - id
                  type: object
                type: array
              stoppedRuns:
                description: Present if the latest runs were each stopped from outside,
                  as by a drain, before they changed anything.
                properties:
                  configDigest:
                    description: |-
                      A digest of the Program, and of the referenced values whose change starts a run, such as those of configRef, secretsRef and
                      outputsRef.
                    type: string
                  count:
                    description: How many runs in a row were stopped.
                    format: int64
                    type: integer
                  credentialsDigest:
                    description: |-
                      A digest of the values whose change starts a run only after a failure: the referenced credentials, such as the Secrets in envSecrets,
                      the annotation stackjob.io/resolve-pending, and the digest of the source's artifact.
                    type: string
                  generation:
                    description: The Stack's generation.
                    format: int64
                    type: integer
                  message:
                    description: What happened to the last run that was stopped.
                    type: string
                  reconcileRequest:
                    description: The value of the annotation pulumi.com/reconciliation-request.
                    type: string
                  run:
                    description: Name of the last run that was stopped.
                    type: string
                  time:
                    description: When it ended.
                    format: date-time
                    type: string
                required:
                - count
                - run
                - time
                type: object
              trackRecord:
                description: |-
                  The commits that this Stack vouches for. It is kept only under spec.forge, or while another Stack names this one in
                  spec.promoteAfter.
                properties:
                  good:
                    description: The commits that the Stack has applied, or has skipped
                      by `paths` while it was Ready, oldest first. A long list is
                      thinned out.
                    items:
                      description: GoodCommit is a commit that a Stack has applied
                        or skipped.
                      properties:
                        commit:
                          description: The commit.
                          type: string
                        sameAs:
                          description: For a skipped commit, the applied commit from
                            which it differs only outside `paths`.
                          type: string
                        since:
                          description: When the Stack applied or skipped the commit.
                            A soak counts from this time.
                          format: date-time
                          type: string
                      required:
                      - commit
                      - since
                      type: object
                    type: array
                  withdrawn:
                    description: The latest commits that were good until the Stack,
                      or one that it follows, failed on them or was rolled back from
                      them.
                    items:
                      type: string
                    type: array
                type: object
              window:
                description: Present while an update or a destroy waits for spec.windows
                  to allow it.
                properties:
                  input:
                    description: Set the annotation stackjob.io/override-window to
                      this value to start the waiting run now.
                    type: string
                  opensAt:
                    description: When the run may start. It is absent if no such time
                      was found.
                    format: date-time
                    type: string
                required:
                - input
                type: object
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
