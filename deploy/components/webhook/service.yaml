apiVersion: v1
kind: Service
metadata:
  name: stackjob-webhook
  namespace: stackjob-system
  labels:
    app.kubernetes.io/name: stackjob
spec:
  selector:
    app.kubernetes.io/name: stackjob
  ports:
    - name: http
      port: 80
      targetPort: webhook
