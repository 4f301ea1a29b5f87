# One short-lived Stack for each pull request. The pipeline puts its number in place of the 0.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namePrefix: pr-0-
labels:
  # By this label the pipeline also finds the generated objects of earlier commits.
  - pairs:
      app.kubernetes.io/instance: pr-0-app
resources:
  - ../base
patches:
  - patch: |
      apiVersion: pulumi.com/v1
      kind: Stack
      metadata:
        name: app
      spec:
        destroyOnFinalize: true
        timeout: 30m
        historyLimit: 2
        updateTemplate:
          spec:
            remove: true
replacements:
  # Two pull requests must never share a Pulumi stack.
  - source:
      kind: Stack
      fieldPath: metadata.name
    targets:
      - select:
          kind: Stack
        fieldPaths:
          - spec.stack
