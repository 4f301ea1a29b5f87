# With a bucket or Pulumi Cloud as spec.backend, this claim and the Stack's podTemplate can go.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: pulumi-state
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
