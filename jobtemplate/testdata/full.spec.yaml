stack: acme/shop/prod
backend: postgres://pulumi:hunter2@db.example/state
secretsProvider: passphrase
accessTokenSecret: cloud
envs: [settings]
envSecrets: [keys]
envRefs:
  REGION: {type: Literal, literal: {value: north}}
  DB_PASSWORD: {type: Secret, secret: {name: keys, key: db}}
environment: [shared/base]
config: {size: 3, name: shop}
configRef:
  zones: {name: settings, key: zones, json: true}
secrets: {inline: hunter2}
secretsRef:
  password: {type: Secret, secret: {name: keys, key: db}}
refresh: true
timeout: 30m
terminationGracePeriodSeconds: 600
onEviction: Block
cache: {claimName: plugins}
serviceAccountName: deployer
updateTemplate:
  metadata:
    labels: {team: shop, stackjob.io/run: not-this}
  spec: {ttlAfterCompleted: 1h, parallel: 4}
workspaceTemplate:
  spec:
    image: example.com/pulumi:1
    pulumiLogLevel: 3
    resources:
      limits: {cpu: 50m, memory: 1Gi}
    podTemplate:
      metadata:
        annotations: {karpenter.sh/do-not-disrupt: "false"}
      spec:
        nodeSelector: {pool: ci}
        initContainers:
          - {name: prepare, image: example.com/prepare:1}
        containers:
          - {name: proxy, image: example.com/proxy:1}
          - name: pulumi
            volumeMounts: [{name: keys, mountPath: /keys}]
        volumes:
          - {name: keys, secret: {secretName: keys}}
