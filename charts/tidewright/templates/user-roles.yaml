{{- if .Values.rbacHelpers.aggregateToDefaultRoles }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "tidewright.fullname" . }}-view
  labels: {{- include "tidewright.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [core.cs.sap.com]
    resources: [components, blueprints, blueprintversions]
    verbs: [get, list, watch]
  - apiGroups: [delivery.ocm.software]
    resources: [repositories, components, resources, deployers, namespaceddeployers, replications]
    verbs: [get, list, watch]
  - apiGroups: [tidewright.dev]
    resources: [approvals]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "tidewright.fullname" . }}-edit
  labels: {{- include "tidewright.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [delivery.ocm.software]
    resources: [repositories, components, resources, namespaceddeployers, replications]
    verbs: [create, update, patch, delete, deletecollection]
  {{- /* Where no default account holds, this would give a namespace's editors an operator's own rights. */}}
  {{- if and (include "tidewright.defaultServiceAccount" .) (not .Values.manager.watchNamespace) }}
  - apiGroups: [core.cs.sap.com]
    resources: [components, blueprints]
    verbs: [create, update, patch, delete, deletecollection]
  {{- end }}
{{- end }}
