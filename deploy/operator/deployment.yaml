apiVersion: apps/v1
kind: Deployment
metadata:
  name: stackjob
  labels:
    app.kubernetes.io/name: stackjob
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: stackjob
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stackjob
    spec:
      serviceAccountName: stackjob
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: stackjob
          imagePullPolicy: IfNotPresent
          args:
            - operator
            - --leader-elect
            - --metrics-bind-address=:8383
            - --health-probe-bind-address=:8081
          env:
            # The operator reads its own pod to learn which image its Jobs should run.
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            # Makes Go collect garbage before it takes more than the request.
            - name: GOMEMLIMIT
              value: 300MiB
          ports:
            - name: metrics
              containerPort: 8383
            - name: probes
              containerPort: 8081
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 384Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # For comparing commits under spec.paths.
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
