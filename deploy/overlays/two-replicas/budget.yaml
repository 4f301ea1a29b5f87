apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stackjob
  labels:
    app.kubernetes.io/name: stackjob
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: stackjob
