# A second operator that stands by on another node, and takes over when the first loses its lease.
# Runs do not need it: they go on while no operator is up.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stackjob-system
resources:
  - ../../default
  - budget.yaml
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: stackjob
      spec:
        replicas: 2
        template:
          spec:
            topologySpreadConstraints:
              - maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: stackjob
