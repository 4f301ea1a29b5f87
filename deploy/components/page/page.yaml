apiVersion: apps/v1
kind: Deployment
metadata:
  name: stackjob-page
  namespace: stackjob-system
  labels:
    app.kubernetes.io/name: stackjob-page
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: stackjob-page
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stackjob-page
    spec:
      # It has no rights of its own.
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: page
          image: stackjob
          imagePullPolicy: IfNotPresent
          args: [ui, --behind-proxy, "--address=:8080", --certificate-authority=/etc/cluster/ca.crt]
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: 20m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: cluster, mountPath: /etc/cluster}
      volumes:
        - name: cluster
          configMap: {name: kube-root-ca.crt}
---
apiVersion: v1
kind: Service
metadata:
  name: stackjob-page
  namespace: stackjob-system
  labels:
    app.kubernetes.io/name: stackjob-page
spec:
  selector:
    app.kubernetes.io/name: stackjob-page
  ports:
    - {name: http, port: 80, targetPort: http}
