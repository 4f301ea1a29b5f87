apiVersion: v1
kind: Service
metadata:
  name: stackjob-metrics
  namespace: stackjob-system
  labels:
    app.kubernetes.io/name: stackjob
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: stackjob
  ports:
    - name: metrics
      port: 8383
      targetPort: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: stackjob
  namespace: stackjob-system
  labels:
    app.kubernetes.io/name: stackjob
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: stackjob
  endpoints:
    - port: metrics
      # Keeps a Stack's namespace from being replaced by the operator's.
      honorLabels: true
