{{- /* Applies the values to the Deployment's spec, in place. */}}
{{- define "stackjob.configure" }}
  {{- $pod := .spec.template.spec }}
  {{- $manager := first $pod.containers }}
  {{- $_ := set .spec "replicas" .values.replicas }}
  {{- $_ = set $manager "image" .values.image }}
  {{- $_ = set $manager "args" (concat $manager.args .values.extraArgs) }}
  {{- $_ = mergeOverwrite $manager.resources .values.resources }}
  {{- $_ = mergeOverwrite $pod .values.podSpec }}
  {{- if .values.workspaceDefaults }}
    {{- /* The operator reads the file once, so a change has to replace its pod. */}}
    {{- $_ = set .spec.template.metadata "annotations" (dict "stackjob.io/defaults" (toYaml .values.workspaceDefaults | sha256sum)) }}
    {{- $_ = set $manager "args" (append $manager.args "--workspace-defaults=/etc/stackjob/workspace.yaml") }}
    {{- $_ = set $manager "volumeMounts" (append $manager.volumeMounts (dict "name" "defaults" "mountPath" "/etc/stackjob")) }}
    {{- $_ = set $pod "volumes" (append $pod.volumes (dict "name" "defaults" "configMap" (dict "name" "stackjob-defaults"))) }}
  {{- end }}
{{- end }}
