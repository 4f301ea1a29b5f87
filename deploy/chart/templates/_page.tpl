{{- /* Applies the values to the spec of the page's Deployment, in place. */}}
{{- define "stackjob.page" }}
  {{- $pod := .spec.template.spec }}
  {{- $page := first $pod.containers }}
  {{- $_ := set $page "image" .values.image }}
  {{- $_ = set $page "args" (concat $page.args (.values.page.extraArgs | default list)) }}
  {{- $_ = mergeOverwrite $page.resources (.values.page.resources | default dict) }}
  {{- $_ = mergeOverwrite $pod (pick .values.podSpec "nodeSelector" "tolerations" "imagePullSecrets" "priorityClassName") }}
{{- end }}
