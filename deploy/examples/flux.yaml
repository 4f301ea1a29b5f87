# A project from a Flux source, configured with an output of the Stack in git.yaml.
apiVersion: pulumi.com/v1
kind: Stack
metadata:
  name: database
spec:
  stack: my-org/prod
  fluxSource:
    sourceRef:
      apiVersion: source.toolkit.fluxcd.io/v1
      kind: GitRepository
      name: infrastructure
    dir: database
  prerequisites:
    - name: network
  secretsRef:
    subnetId:
      type: Secret
      secret: {name: network-outputs, key: subnetId}
  envRefs:
    PULUMI_ACCESS_TOKEN:
      type: Secret
      secret: {name: pulumi, key: accessToken}
  onEviction: Block
