apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - program.yaml
  - stack.yaml
  - service-account.yaml
  - state.yaml
components:
  - ../../../components/name-references
configurations:
  - references.yaml
configMapGenerator:
  - name: settings
    literals:
      - greeting=hello
# These values are placeholders. Read real ones from files that git ignores, with `envs:`.
secretGenerator:
  - name: pulumi
    literals:
      - PULUMI_CONFIG_PASSPHRASE=replace-me
  - name: api
    literals:
      - token=replace-me-too
