job:
  metadata:
    annotations:
      stackjob.io/stack: app
    finalizers:
    - stackjob.io/outcome
    labels:
      app.kubernetes.io/managed-by: stackjob
      pulumi.com/stack-name: app
      stackjob.io/component: run
      stackjob.io/generation: "2"
      stackjob.io/live: "true"
      stackjob.io/operation: up
      stackjob.io/purpose: apply
      stackjob.io/request: 2030-01-01T00-00-00Z-69b08195
      stackjob.io/revision: main-sha1-abc-914ffa8c
      stackjob.io/run: app-69cb05-3
      stackjob.io/stack-uid: uid
      team: shop
    name: app-69cb05-3
    namespace: team
  spec:
    backoffLimit: 0
    podReplacementPolicy: Failed
    template:
      metadata:
        annotations:
          cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
          config.alpha.linkerd.io/proxy-enable-native-sidecar: "true"
          karpenter.sh/do-not-disrupt: "false"
          kubectl.kubernetes.io/default-container: pulumi
          sidecar.istio.io/nativeSidecar: "true"
          stackjob.io/stack: app
        finalizers:
        - stackjob.io/outcome
        labels:
          app.kubernetes.io/managed-by: stackjob
          auto.pulumi.com/component: workspace
          auto.pulumi.com/workspace-name: app
          pulumi.com/stack-name: app
          stackjob.io/cache: plugins
          stackjob.io/component: run
          stackjob.io/generation: "2"
          stackjob.io/live: "true"
          stackjob.io/operation: up
          stackjob.io/purpose: apply
          stackjob.io/request: 2030-01-01T00-00-00Z-69b08195
          stackjob.io/revision: main-sha1-abc-914ffa8c
          stackjob.io/run: app-69cb05-3
          stackjob.io/stack-uid: uid
      spec:
        affinity:
          podAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - podAffinityTerm:
                labelSelector:
                  matchLabels:
                    stackjob.io/cache: plugins
                topologyKey: kubernetes.io/hostname
              weight: 100
        containers:
        - command:
          - /share/.stackjob/stackjob
          - run
          env:
          - name: PULUMI_ENV
            value: /share/.env
          - name: STACKJOB_POD
            valueFrom:
              fieldRef:
                fieldPath: metadata.name
          - name: STACKJOB_NODE
            valueFrom:
              fieldRef:
                fieldPath: spec.nodeName
          - name: POD_NAMESPACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.namespace
          - name: POD_SA_NAME
            valueFrom:
              fieldRef:
                fieldPath: spec.serviceAccountName
          - name: PULUMI_BACKEND_URL
            valueFrom:
              secretKeyRef:
                key: backend
                name: app-69cb05-3
          - name: PULUMI_ACCESS_TOKEN
            valueFrom:
              secretKeyRef:
                key: accessToken
                name: cloud
          - name: DB_PASSWORD
            valueFrom:
              secretKeyRef:
                key: db
                name: keys
          - name: REGION
            value: north
          envFrom:
          - configMapRef:
              name: settings
          - secretRef:
              name: keys
          image: example.com/pulumi:1
          lifecycle:
            preStop:
              exec:
                command:
                - /share/.stackjob/stackjob
                - pre-stop
          name: pulumi
          resources:
            limits:
              cpu: 50m
              memory: 1Gi
            requests:
              cpu: 50m
              ephemeral-storage: 4Gi
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              add:
              - NET_BIND_SERVICE
              drop:
              - ALL
          volumeMounts:
          - mountPath: /keys
            name: keys
          - mountPath: /share
            name: share
          - mountPath: /var/run/secrets/stackjob.io
            name: stackjob-request
            readOnly: true
          - mountPath: /var/cache/stackjob
            name: stackjob-cache
        initContainers:
        - command:
          - /stackjob
          - fetch
          env:
          - name: PULUMI_ENV
            value: /share/.env
          - name: STACKJOB_POD
            valueFrom:
              fieldRef:
                fieldPath: metadata.name
          - name: STACKJOB_NODE
            valueFrom:
              fieldRef:
                fieldPath: spec.nodeName
          - name: POD_NAMESPACE
            valueFrom:
              fieldRef:
                fieldPath: metadata.namespace
          - name: POD_SA_NAME
            valueFrom:
              fieldRef:
                fieldPath: spec.serviceAccountName
          image: stackjob:test
          name: fetch
          resources:
            limits:
              cpu: 50m
              memory: 1Gi
            requests:
              cpu: 50m
              ephemeral-storage: 4Gi
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              add:
              - NET_BIND_SERVICE
              drop:
              - ALL
          volumeMounts:
          - mountPath: /share
            name: share
          - mountPath: /var/run/secrets/stackjob.io
            name: stackjob-source
            readOnly: true
        - env:
          - name: PULUMI_ENV
            value: /share/.env
          image: example.com/prepare:1
          name: prepare
          resources: {}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              add:
              - NET_BIND_SERVICE
              drop:
              - ALL
        - env:
          - name: PULUMI_ENV
            value: /share/.env
          image: example.com/proxy:1
          name: proxy
          resources: {}
          restartPolicy: Always
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              add:
              - NET_BIND_SERVICE
              drop:
              - ALL
        nodeSelector:
          pool: ci
        restartPolicy: Never
        securityContext:
          fsGroup: 1000
          fsGroupChangePolicy: OnRootMismatch
          runAsGroup: 1000
          runAsNonRoot: true
          runAsUser: 1000
          seccompProfile:
            type: RuntimeDefault
        serviceAccountName: deployer
        terminationGracePeriodSeconds: 600
        volumes:
        - name: keys
          secret:
            secretName: keys
        - emptyDir: {}
          name: share
        - name: stackjob-request
          secret:
            items:
            - key: request.json.gz
              path: request.json.gz
            - key: token
              path: token
            - key: ca.crt
              path: ca.crt
            secretName: app-69cb05-3
        - name: stackjob-source
          secret:
            items:
            - key: request.json.gz
              path: request.json.gz
            - key: token
              path: token
            - key: ca.crt
              path: ca.crt
            - key: source.json.gz
              path: source.json.gz
            secretName: app-69cb05-3
        - name: stackjob-cache
          persistentVolumeClaim:
            claimName: plugins
    ttlSecondsAfterFinished: 3600
  status: {}
request:
  cache: true
  config:
  - field: spec.config[name]
    key: name
    value: c2hvcA==
  - field: spec.config[size]
    json: true
    key: size
    value: Mw==
  - field: spec.configRef[zones]
    json: true
    key: zones
    value: WyJhIiwiYiJd
  - field: spec.secrets[inline]
    key: inline
    secret: true
    value: aHVudGVyMg==
  - field: spec.secretsRef[password]
    key: password
    secret: true
    value: aHVudGVyMg==
  createStack: true
  environments:
  - shared/base
  generation: 2
  gracePeriod: 600000000000
  image: example.com/pulumi:1
  mounts:
  - path: /keys
  - path: /share
  - path: /var/run/secrets/stackjob.io
  - lasts: true
    path: /var/cache/stackjob
  namespace: team
  onEviction: Block
  operation: up
  options:
    logLevel: 3
    message: Run app-69cb05-3, started by a request
    parallel: 4
    refresh: true
  outputsSecret: app-outputs
  purpose: apply
  retainedSecret: app-69cb05-retained
  revision: main@sha1:abc
  run: app-69cb05-3
  secretEnv:
  - PULUMI_ACCESS_TOKEN
  - DB_PASSWORD
  - api
  - db
  secretPaths:
  - /keys
  secretsProvider: passphrase
  stack: acme/shop/prod
  timeout: 1800000000000
  version: 1
rights:
- apiGroups:
  - ""
  resourceNames:
  - app-69cb05-3
  resources:
  - configmaps
  verbs:
  - get
  - watch
  - update
- apiGroups:
  - ""
  resourceNames:
  - app-outputs
  resources:
  - secrets
  verbs:
  - get
  - update
