# The fields of a Stack's workspaceTemplate.spec. What a Stack sets itself wins.
image: registry.example.com/pulumi:3
resources:
  requests:
    cpu: 500m
    memory: 1Gi
podTemplate:
  spec:
    nodeSelector:
      example.com/pool: infrastructure
    tolerations:
      - key: example.com/pool
        value: infrastructure
        effect: NoSchedule
