{{- with .Values.workspaceDefaults }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: stackjob-defaults
  namespace: {{ $.Release.Namespace }}
  labels:
    app.kubernetes.io/name: stackjob
data:
  workspace.yaml: {{ toYaml . | quote }}
{{- end }}
