# One project of a private monorepo, with its state in Pulumi Cloud. Each change waits for approval.
apiVersion: pulumi.com/v1
kind: Stack
metadata:
  name: network
spec:
  stack: my-org/prod
  projectRepo: https://git.example.com/platform/infrastructure.git
  branch: main
  repoDir: network
  paths: [network, shared/**/*.ts]
  gitAuth:
    accessToken:
      type: Secret
      secret: {name: git, key: token}
  envRefs:
    PULUMI_ACCESS_TOKEN:
      type: Secret
      secret: {name: pulumi, key: accessToken}
  serviceAccountName: network-deployer
  approval: Manual
  driftCheckInterval: 6h
  timeout: 45m
