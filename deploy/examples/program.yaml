# A Pulumi YAML program that lives in the cluster, with its state in S3.
apiVersion: pulumi.com/v1
kind: Program
metadata:
  name: assets
program:
  resources:
    bucket:
      type: aws:s3:Bucket
  outputs:
    bucketName: ${bucket.bucket}
---
apiVersion: pulumi.com/v1
kind: Stack
metadata:
  name: assets
spec:
  stack: dev
  programRef:
    name: assets
  backend: s3://my-pulumi-state
  config:
    aws:region: eu-west-1
  # AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and PULUMI_CONFIG_PASSPHRASE.
  envSecrets: [pulumi-credentials]
  destroyOnFinalize: true
