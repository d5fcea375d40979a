{{- if (.Values.pushReceiver | default dict).enable }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "tidewright.fullname" . }}-pushes
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tidewright.labels" . | nindent 4 }}
spec:
  selector: {{- include "tidewright.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: pushes}
{{- end }}
