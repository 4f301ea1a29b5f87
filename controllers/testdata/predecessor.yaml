# A Stack with every field of the Pulumi Kubernetes Operator's API, and a status as that operator writes it.
# It is for the schema alone: no real Stack sets all these at once.
apiVersion: pulumi.com/v1
kind: Stack
metadata: {name: everything, namespace: default, finalizers: [finalizer.stack.pulumi.com]}
spec:
  stack: acme/shop/dev
  backend: s3://state
  accessTokenSecret: token
  envs: [settings]
  envSecrets: [keys]
  envRefs:
    A: &secret {type: Secret, secret: {name: keys, key: a, namespace: default}}
    B: {type: Literal, literal: {value: b}}
    C: {type: Env, env: {name: C}}
    D: {type: FS, filesystem: {path: /d}}
  config: {text: a, number: 1, flag: false, list: [a], object: {a: {b: c}}}
  configRef: {zones: {name: settings, key: zones, json: true}}
  secrets: {inline: a}
  secretsRef: {password: *secret}
  secretsProvider: passphrase
  environment: [team/shared]
  projectRepo: https://git.example/shop.git
  branch: main
  commit: ""
  repoDir: /infra
  shallow: true
  gitAuthSecret: git
  gitAuth:
    accessToken: *secret
    sshAuth: {sshPrivateKey: *secret, password: *secret}
    basicAuth: {userName: *secret, password: *secret}
    githubApp: {appID: *secret, installationID: *secret, privateKey: *secret}
  fluxSource: {sourceRef: {apiVersion: source.toolkit.fluxcd.io/v1, kind: Bucket, name: shop}, dir: infra}
  programRef: {name: shop}
  targets: [urn]
  targetDependents: true
  prerequisites: [{name: network, requirement: {succeededWithinDuration: 1h30m}}]
  continueResyncOnCommitMatch: true
  resyncFrequencySeconds: 0
  refresh: true
  expectNoRefreshChanges: true
  retryOnUpdateConflict: true
  destroyOnFinalize: true
  runProgram: true
  useLocalStackOnly: true
  serviceAccountName: deploy
  workspaceReclaimPolicy: Delete
  retryMaxBackoffDurationSeconds: 60
  preview: true
  workspaceTemplate:
    apiVersion: auto.pulumi.com/v1alpha1
    kind: Workspace
    metadata: &metadata {name: a, namespace: default, labels: {a: b}, annotations: {a: b}, finalizers: [example.com/a]}
    status: {address: a}
    spec:
      serviceAccountName: deploy
      securityProfile: privileged
      image: pulumi
      imagePullPolicy: Always
      env: [{name: A, valueFrom: {secretKeyRef: &key {name: keys, key: a, optional: true}}}]
      envFrom: [{configMapRef: {name: settings}, prefix: A_}]
      resources: {limits: {cpu: 1, memory: 1Gi}}
      podTemplate:
        metadata: {labels: {a: b}, annotations: {a: b}}
        spec: {containers: [{name: pulumi, volumeMounts: [{name: a, mountPath: /a}]}], volumes: [{name: a, emptyDir: {}}]}
      serviceTemplate: {metadata: {labels: {a: b}, annotations: {a: b}}}
      pulumiLogLevel: 3
      git:
        url: https://git.example/shop.git
        ref: main
        dir: infra
        shallow: true
        auth:
          sshPrivateKey: *key
          username: *key
          password: *key
          token: *key
          githubApp: {appID: *key, installationID: *key, privateKey: *key}
      flux: {url: "http://flux.example/a.tar.gz", digest: "sha256:00", dir: infra}
      local: {dir: /shop}
      projectInfo: {name: shop, runtime: yaml}
      stacks:
        - name: dev
          create: true
          secretsProvider: passphrase
          environment: [team/shared]
          config:
            - {key: a.b, path: true, secret: true, value: c}
            - {key: object, value: {a: [1]}}
            - {key: from, valueFrom: {env: A, path: /a, json: true}}
  updateTemplate:
    apiVersion: auto.pulumi.com/v1alpha1
    kind: Update
    metadata: *metadata
    status: {message: a}
    spec:
      workspaceName: everything
      stackName: dev
      type: refresh
      ttlAfterCompleted: 24h0m0s
      parallel: 4
      message: a
      expectNoChanges: true
      replace: [urn]
      target: [urn]
      targetDependents: true
      refresh: true
      continueOnError: true
      remove: true
      runProgram: true
status:
  observedGeneration: 1
  observedReconcileRequest: a
  outputs: {url: a, count: 1, password: "[secret]"}
  projectInfo: {name: shop, runtime: yaml}
  currentUpdate: {generation: 1, reconcileRequest: a, name: everything-19b4f2c81ab, commit: b}
  lastUpdate:
    generation: 1
    reconcileRequest: a
    name: everything-19b4f2c81aa
    type: up
    state: failed
    message: a
    lastAttemptedCommit: b
    lastSuccessfulCommit: a
    permalink: https://cloud.example/1
    lastResyncTime: "2025-03-01T12:00:00Z"
    failures: 2
  conditions:
    - {type: Ready, status: "False", reason: NotReadyInProgress, message: busy, lastTransitionTime: "2025-03-01T12:00:00Z"}
