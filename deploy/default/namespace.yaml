apiVersion: v1
kind: Namespace
metadata:
  name: stackjob-system
  labels:
    app.kubernetes.io/name: stackjob
    pod-security.kubernetes.io/enforce: restricted
