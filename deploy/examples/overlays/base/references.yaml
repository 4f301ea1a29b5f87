# kustomize has no wildcard for the keys of a map, so each key of secretsRef and configRef is listed.
nameReference:
  - kind: Secret
    version: v1
    fieldSpecs:
      - {kind: Stack, path: spec/secretsRef/apiToken/secret/name}
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - {kind: Stack, path: spec/configRef/greeting/name}
