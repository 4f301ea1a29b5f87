nameReference:
  - kind: Program
    group: pulumi.com
    fieldSpecs:
      - {group: pulumi.com, kind: Stack, path: spec/programRef/name}
  - kind: Stack
    group: pulumi.com
    fieldSpecs:
      - {group: pulumi.com, kind: Stack, path: spec/prerequisites/name}
      - {group: pulumi.com, kind: Stack, path: spec/promoteAfter/stack}
  - kind: Secret
    version: v1
    fieldSpecs:
      - {group: pulumi.com, kind: Stack, path: spec/envSecrets}
      - {group: pulumi.com, kind: Stack, path: spec/accessTokenSecret}
      - {group: pulumi.com, kind: Stack, path: spec/gitAuthSecret}
      - {group: pulumi.com, kind: Stack, path: spec/forge/secretName}
      - {group: pulumi.com, kind: Stack, path: spec/notify/secretName}
      - {group: pulumi.com, kind: Stack, path: spec/pullRequests/envSecrets}
      - {group: pulumi.com, kind: Stack, path: spec/pullRequests/podTemplate/spec/volumes/secret/secretName}
      - {group: pulumi.com, kind: Stack, path: spec/gitAuth/accessToken/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/gitAuth/basicAuth/userName/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/gitAuth/basicAuth/password/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/gitAuth/sshAuth/sshPrivateKey/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/gitAuth/sshAuth/password/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/gitAuth/sshAuth/knownHosts/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/gitAuth/githubApp/appID/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/gitAuth/githubApp/installationID/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/gitAuth/githubApp/privateKey/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/git/auth/sshPrivateKey/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/git/auth/knownHosts/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/git/auth/username/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/git/auth/password/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/git/auth/token/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/git/auth/githubApp/appID/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/git/auth/githubApp/installationID/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/git/auth/githubApp/privateKey/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/env/valueFrom/secretKeyRef/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/envFrom/secretRef/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/containers/env/valueFrom/secretKeyRef/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/containers/envFrom/secretRef/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/initContainers/envFrom/secretRef/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/imagePullSecrets/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/volumes/secret/secretName}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/volumes/projected/sources/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/volumes/csi/nodePublishSecretRef/name}
      # kustomize has no wildcard for the keys of a map. These are the usual ones of envRefs;
      # docs/gitops.md shows how to add yours, and those of secretsRef, configRef and outputsRef.
      - {group: pulumi.com, kind: Stack, path: spec/envRefs/PULUMI_ACCESS_TOKEN/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/envRefs/PULUMI_CONFIG_PASSPHRASE/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/envRefs/AWS_ACCESS_KEY_ID/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/envRefs/AWS_SECRET_ACCESS_KEY/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/envRefs/AWS_SESSION_TOKEN/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/envRefs/ARM_CLIENT_ID/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/envRefs/ARM_CLIENT_SECRET/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/envRefs/ARM_SUBSCRIPTION_ID/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/envRefs/ARM_TENANT_ID/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/envRefs/AZURE_STORAGE_KEY/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/envRefs/GOOGLE_CREDENTIALS/secret/name}
      - {group: pulumi.com, kind: Stack, path: spec/envRefs/GITHUB_TOKEN/secret/name}
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - {group: pulumi.com, kind: Stack, path: spec/envs}
      - {group: pulumi.com, kind: Stack, path: spec/pullRequests/envs}
      - {group: pulumi.com, kind: Stack, path: spec/pullRequests/podTemplate/spec/volumes/configMap/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/env/valueFrom/configMapKeyRef/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/envFrom/configMapRef/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/containers/envFrom/configMapRef/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/initContainers/env/valueFrom/configMapKeyRef/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/initContainers/envFrom/configMapRef/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/volumes/configMap/name}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/volumes/projected/sources/configMap/name}
  - kind: ServiceAccount
    version: v1
    fieldSpecs:
      - {group: pulumi.com, kind: Stack, path: spec/serviceAccountName}
      - {group: pulumi.com, kind: Stack, path: spec/pullRequests/serviceAccountName}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/serviceAccountName}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/serviceAccountName}
  - kind: PersistentVolumeClaim
    version: v1
    fieldSpecs:
      - {group: pulumi.com, kind: Stack, path: spec/cache/claimName}
      - {group: pulumi.com, kind: Stack, path: spec/pullRequests/podTemplate/spec/volumes/persistentVolumeClaim/claimName}
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/volumes/persistentVolumeClaim/claimName}
  - kind: PriorityClass
    group: scheduling.k8s.io
    version: v1
    fieldSpecs:
      - {group: pulumi.com, kind: Stack, path: spec/workspaceTemplate/spec/podTemplate/spec/priorityClassName}
  - kind: GitRepository
    group: source.toolkit.fluxcd.io
    fieldSpecs:
      - {group: pulumi.com, kind: Stack, path: spec/fluxSource/sourceRef/name}
  - kind: OCIRepository
    group: source.toolkit.fluxcd.io
    fieldSpecs:
      - {group: pulumi.com, kind: Stack, path: spec/fluxSource/sourceRef/name}
  - kind: Bucket
    group: source.toolkit.fluxcd.io
    fieldSpecs:
      - {group: pulumi.com, kind: Stack, path: spec/fluxSource/sourceRef/name}
  - kind: ExternalArtifact
    group: source.toolkit.fluxcd.io
    fieldSpecs:
      - {group: pulumi.com, kind: Stack, path: spec/fluxSource/sourceRef/name}
