{{- $name := include "tidewright.fullname" . }}
{{- $watched := .Values.manager.watchNamespace }}

{{- /* A role with its binding, for (list ROOT NAME NAMESPACE RULES). Without a namespace it holds in all. */}}
{{- define "tidewright.grant" }}
{{- $root := index . 0 }}{{ $name := index . 1 }}{{ $namespace := index . 2 }}{{ $rules := index . 3 }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ . }}
  {{- end }}
  labels: {{- include "tidewright.labels" $root | nindent 4 }}
rules: {{- include $rules $root | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ . }}
  {{- end }}
  labels: {{- include "tidewright.labels" $root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "tidewright.fullname" $root }}, namespace: {{ $root.Release.Namespace }}}
{{- end }}

{{- define "tidewright.rules.own" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update]
# Stored renders and the webhook's certificates.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch, create, update, patch, delete]
{{- if (.Values.pushReceiver | default dict).enable }}
# How replicas tell each other of a push.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [list, watch, create, patch]
{{- end }}
{{- end }}

{{- define "tidewright.rules.cluster" }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch]
# To see whether an operator that this one replaces still runs.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [component-operator.cs.sap.com, 56490b8c.ocm.software]
  verbs: [list, watch]
- apiGroups: [delivery.ocm.software]
  resources: [deployers]
  verbs: [get, list, watch]
{{- if .Values.webhook.enable }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  resourceNames: [{{ include "tidewright.fullname" . }}-webhook]
  verbs: [get, list, watch, update]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- end }}
{{- end }}

{{- define "tidewright.rules.owners" }}
- apiGroups: [core.cs.sap.com, delivery.ocm.software]
  resources: ["*"]
  verbs: [get, list, watch, update, patch]
- apiGroups: [core.cs.sap.com]
  resources: [blueprintversions]
  verbs: [create, delete]
- apiGroups: [source.toolkit.fluxcd.io]
  resources: [gitrepositories, ocirepositories, buckets, helmcharts]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [secrets, configmaps, serviceaccounts]
  verbs: [get, list, watch]
# The history, which lies beside its owner.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create, patch, delete]
- apiGroups: [tidewright.dev]
  resources: [approvals]
  verbs: [get, list, watch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- if or .Values.manager.component.enabled .Values.manager.namespacedDeployer.enabled }}
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [impersonate]
{{- end }}
{{- if and .Values.rbac.clusterAdmin (not .Values.multiTenant.enabled) }}
# For Deployers, and for Components without a service account.
- apiGroups: ["*"]
  resources: ["*"]
  verbs: ["*"]
{{- if not .Values.manager.watchNamespace }}
- nonResourceURLs: ["*"]
  verbs: ["*"]
{{- end }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tidewright.labels" . | nindent 4 }}
  {{- with .Values.manager.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- include "tidewright.grant" (list . $name .Release.Namespace "tidewright.rules.own") }}
{{- include "tidewright.grant" (list . $name "" "tidewright.rules.cluster") }}
{{- include "tidewright.grant" (list . (printf "%s-owners" $name) $watched "tidewright.rules.owners") }}
