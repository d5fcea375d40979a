{{- $name := include "tidewright.fullname" . }}
{{- $port := include "tidewright.port" .Values.manager.metricsServer.bindAddress }}
{{- if $port }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tidewright.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  selector: {{- include "tidewright.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ $port }}, targetPort: metrics}
{{- end }}
{{- if .Values.prometheus.enable }}
{{- if not $port }}
{{- fail "prometheus.enable needs a port in manager.metricsServer.bindAddress" }}
{{- end }}
{{- $labels := merge (include "tidewright.labels" . | fromYaml) .Values.prometheus.labels }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "tidewright.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      # An object's metrics keep that object's namespace.
      honorLabels: true
      {{- if .Values.manager.metricsServer.secure }}
      scheme: https
      tlsConfig: {insecureSkipVerify: true}
      {{- end }}
{{- if .Values.prometheus.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace `job="tidewright"` (printf "job=%q" $name) | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- end }}
{{- if .Values.dashboard.enable }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "tidewright.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  tidewright.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
