{{- define "tidewright.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* Short enough to leave room for the suffixes. */}}
{{- define "tidewright.fullname" -}}
{{- $name := include "tidewright.name" . }}
{{- $name = ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $name | trunc 54 | trimSuffix "-" }}
{{- end }}

{{- define "tidewright.selector" -}}
app.kubernetes.io/name: {{ include "tidewright.name" . }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "tidewright.labels" -}}
{{ include "tidewright.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The port of [HOST]:PORT. Empty for 0, which means that nothing listens. */}}
{{- define "tidewright.port" -}}
{{ regexFind ":[0-9]+$" (toString .) | trimPrefix ":" }}
{{- end }}

{{- define "tidewright.defaultServiceAccount" -}}
{{ .Values.manager.defaultServiceAccount | default (ternary "default" "" .Values.multiTenant.enabled) }}
{{- end }}
