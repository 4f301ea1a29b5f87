{{- /* Applies the values to the spec of the operator's Deployment, in place. */}}
{{- define "stackjob.operator" }}
  {{- $pod := .spec.template.spec }}
  {{- $manager := first $pod.containers }}
  {{- $_ := set .spec "replicas" .values.replicas }}
  {{- $_ = set $manager "image" .values.image }}
  {{- with .values.watchNamespaces }}
    {{- $_ = set $manager "args" (append $manager.args (printf "--watch-namespaces=%s" (join "," .))) }}
  {{- end }}
  {{- with (.values.page).url }}
    {{- $_ = set $manager "args" (append $manager.args (printf "--page-url=%s" .)) }}
  {{- end }}
  {{- $webhookSecret := (.values.webhook).secretName }}
  {{- range $manager.env }}
    {{- if and (eq .name "STACKJOB_WEBHOOK_SECRET") $webhookSecret }}
      {{- $_ = set .valueFrom.secretKeyRef "name" $webhookSecret }}
    {{- end }}
  {{- end }}
  {{- $_ = set $manager "args" (concat $manager.args .values.extraArgs) }}
  {{- $_ = mergeOverwrite $manager.resources .values.resources }}
  {{- $_ = mergeOverwrite $pod .values.podSpec }}
  {{- /* The operator reads its files once, so a change to one has to replace its pod. */}}
  {{- $checksums := dict }}
  {{- if .values.workspaceDefaults }}
    {{- $_ = set $checksums "stackjob.io/defaults" (toYaml .values.workspaceDefaults | sha256sum) }}
    {{- $_ = set $manager "args" (append $manager.args "--workspace-defaults=/etc/stackjob/workspace.yaml") }}
    {{- $_ = set $manager "volumeMounts" (append $manager.volumeMounts (dict "name" "defaults" "mountPath" "/etc/stackjob")) }}
    {{- $_ = set $pod "volumes" (append $pod.volumes (dict "name" "defaults" "configMap" (dict "name" "stackjob-defaults"))) }}
  {{- end }}
  {{- if .values.knownHosts }}
    {{- $_ = set $checksums "stackjob.io/known-hosts" (sha256sum .values.knownHosts) }}
    {{- $_ = set $manager "args" (append $manager.args "--known-hosts=/etc/stackjob-ssh/known_hosts") }}
    {{- $_ = set $manager "volumeMounts" (append $manager.volumeMounts (dict "name" "known-hosts" "mountPath" "/etc/stackjob-ssh")) }}
    {{- $_ = set $pod "volumes" (append $pod.volumes (dict "name" "known-hosts" "configMap" (dict "name" "stackjob-known-hosts"))) }}
  {{- end }}
  {{- if $checksums }}
    {{- $_ = set .spec.template.metadata "annotations" $checksums }}
  {{- end }}
{{- end }}
