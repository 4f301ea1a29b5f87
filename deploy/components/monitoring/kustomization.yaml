# Scraping, alerts and a dashboard. It needs the CRDs of the Prometheus Operator.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - scrape.yaml
  - rules.yaml
configMapGenerator:
  - name: stackjob-dashboard
    namespace: stackjob-system
    files:
      - stackjob.json=dashboard.json
    options:
      disableNameSuffixHash: true
      labels:
        app.kubernetes.io/name: stackjob
        # Grafana's sidecar loads the ConfigMaps that have this label.
        grafana_dashboard: "1"
