{{- /* Templates, since Helm never upgrades what is in crds/. They have no labels, so deleting by label spares them. */}}
{{- if .Values.crd.enable }}
{{- range $text := .Files.Get "files/crds.yaml" | printf "\n%s" | splitList "\n---\n" | compact }}
{{- $crd := fromYaml $text }}
{{- if $.Values.crd.keep }}
{{- $_ := merge $crd.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
