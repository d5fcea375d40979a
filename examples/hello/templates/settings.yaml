{{- $deployed := dig "data" "password" "" (lookup "v1" "Secret" .Release.Namespace .Release.Name) | b64dec }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  password: {{ coalesce .Values.password $deployed (randAlphaNum 24) | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  index.html: {{ .Values.greeting | quote }}
