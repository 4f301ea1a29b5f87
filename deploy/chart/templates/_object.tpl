{{- /* Applies the values to one generated object, and prints the result. */}}
{{- define "stackjob.object" }}
  {{- $object := .object }}
  {{- $id := printf "%s/%s" $object.kind $object.metadata.name }}

  {{- if eq $object.kind "CustomResourceDefinition" }}
    {{- $_ := set $object.metadata.annotations "helm.sh/resource-policy" "keep" }}
  {{- else if eq $id "Deployment/stackjob" }}
    {{- include "stackjob.operator" (dict "spec" $object.spec "values" .values) }}
  {{- else if eq $id "Deployment/stackjob-page" }}
    {{- include "stackjob.page" (dict "spec" $object.spec "values" .values) }}
  {{- else if has $object.kind (list "ServiceMonitor" "PrometheusRule") }}
    {{- $_ := mergeOverwrite $object.metadata.labels (.values.monitoring.labels | default dict) }}
  {{- else if and (eq $object.kind "ClusterRoleBinding") .values.secondRelease }}
    {{- /* The first release has a ClusterRoleBinding of this name. */}}
    {{- $_ := set $object.metadata "name" (printf "%s-%s" $object.metadata.name .namespace) }}
  {{- end }}

  {{- if and (eq $id "ClusterRoleBinding/stackjob") .values.watchNamespaces }}
    {{- /* The operator gets its rights in each of these namespaces, in place of the whole cluster. */}}
    {{- $_ := set $object "kind" "RoleBinding" }}
    {{- range .values.watchNamespaces }}
      {{- $_ := set $object.metadata "namespace" . }}
      {{- include "stackjob.print" $object }}
    {{- end }}
  {{- else if and (eq $object.kind "ClusterRole") .values.secondRelease }}
    {{- /* The first release has this ClusterRole. */}}
  {{- else }}
    {{- include "stackjob.print" $object }}
  {{- end }}
{{- end }}

{{- define "stackjob.print" }}
---
{{ toYaml . }}
{{- end }}
