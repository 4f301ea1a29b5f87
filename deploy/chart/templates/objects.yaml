{{- /*
base/ links to the manifests that deploy/default is made of, so there is one copy of each.
This does to them what kustomize would. The CRDs are not in crds/, where Helm never upgrades them.
*/}}
{{- $wanted := dict "crds" .Values.crds "guard" .Values.guard "operator" true }}
{{- range $path, $_ := .Files.Glob "base/*/*.yaml" }}
  {{- if and (get $wanted (base (dir $path))) (ne (base $path) "kustomization.yaml") }}
    {{- range splitList "\n---\n" ($.Files.Get $path) }}
      {{- $object := fromYaml . }}
      {{- if has $object.kind (list "ServiceAccount" "Role" "RoleBinding" "Deployment") }}
        {{- $_ := set $object.metadata "namespace" $.Release.Namespace }}
      {{- end }}
      {{- range $object.subjects }}
        {{- $_ := set . "namespace" $.Release.Namespace }}
      {{- end }}
      {{- if eq $object.kind "CustomResourceDefinition" }}
        {{- $_ := set $object.metadata.annotations "helm.sh/resource-policy" "keep" }}
      {{- else if eq $object.kind "Deployment" }}
        {{- include "stackjob.configure" (dict "spec" $object.spec "values" $.Values) }}
      {{- end }}
---
{{ toYaml $object }}
    {{- end }}
  {{- end }}
{{- end }}
