apiVersion: v1
kind: Namespace
metadata:
  name: demo
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: stackjob-demo
spec:
  accessModes: [ReadWriteOnce]
  capacity:
    storage: 1Gi
  hostPath:
    path: /var/lib/stackjob/demo
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: state
  namespace: demo
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: ""
  volumeName: stackjob-demo
  resources:
    requests:
      storage: 1Gi
