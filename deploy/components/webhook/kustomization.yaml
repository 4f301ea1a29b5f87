# Lets a forge's webhooks bring the next poll forward. It needs the Secret stackjob-webhook, with the key "secret",
# and an Ingress or a route of yours to the Service.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: stackjob
      spec:
        template:
          spec:
            containers:
              - name: manager
                env:
                  - name: STACKJOB_WEBHOOK_BIND_ADDRESS
                    value: ":8484"
                  - name: STACKJOB_WEBHOOK_SECRET
                    valueFrom:
                      secretKeyRef: {name: stackjob-webhook, key: secret}
                ports:
                  - name: webhook
                    containerPort: 8484
    target: {kind: Deployment, labelSelector: app.kubernetes.io/name=stackjob}
