{{- /*
`make generate` renders the kustomize manifests into generated/. This template picks the files that the values ask for,
and applies the values to their objects. The CRDs are not in crds/, where Helm never upgrades them.

A value such as page is read as (.Values.page).enabled, because `helm upgrade --reuse-values` passes no value
that the earlier chart lacked.
*/}}
{{- $wanted := dict
  "operator" (not (.Values.webhook).enabled)
  "operator-with-webhook" (.Values.webhook).enabled
  "page" (.Values.page).enabled
  "monitoring" (.Values.monitoring).enabled
}}
{{- if not .Values.secondRelease }}
  {{- $_ := set $wanted "crds" .Values.crds }}
  {{- $_ = set $wanted "guard" .Values.guard }}
  {{- $_ = set $wanted "roles" .Values.userRoles }}
  {{- $_ = set $wanted "approvers" (.Values.approvers).enabled }}
{{- else if (.Values.approvers).enabled }}
  {{- fail "approvers.enabled applies to the whole cluster: set it in the first release, and not together with secondRelease" }}
{{- else if not (or .Values.watchNamespaces (contains "--stack-selector" (join " " .Values.extraArgs))) }}
  {{- fail "a second release would take the Stacks of the first: set watchNamespaces, or --stack-selector in extraArgs" }}
{{- end }}

{{- range $name, $isWanted := $wanted }}
  {{- if $isWanted }}
    {{- $path := printf "generated/%s.yaml" $name }}
    {{- $file := $.Files.Get $path | required (printf "the chart lacks its file %s" $path) }}
    {{- range splitList "\n---\n" (replace "\r\n" "\n" $file) }}
      {{- /* In JSON every string is quoted, so a namespace such as 2024 stays a string. */}}
      {{- $object := fromYaml . | toJson | replace "stackjob-system" $.Release.Namespace | fromJson }}
      {{- include "stackjob.object" (dict "object" $object "values" $.Values "namespace" $.Release.Namespace) }}
    {{- end }}
  {{- end }}
{{- end }}
