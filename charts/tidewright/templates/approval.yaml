{{- $name := include "tidewright.fullname" . }}
# Bind it in a namespace to let someone approve plans there. It is part of no default role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-approver
  labels: {{- include "tidewright.labels" . | nindent 4 }}
rules:
  - apiGroups: [tidewright.dev]
    resources: [approvals]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [core.cs.sap.com]
    resources: [components]
    verbs: [get, list, watch]
  - apiGroups: [delivery.ocm.software]
    resources: [namespaceddeployers, deployers]
    verbs: [get, list, watch]
{{- if and (dig "approvalPolicy" "enable" true .Values.AsMap) (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-approver
  labels: {{- include "tidewright.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [tidewright.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [approvals]}
  validations:
    - expression: >-
        object.spec.approvedBy == (oldObject == null ? request.userInfo.username : oldObject.spec.approvedBy)
      messageExpression: "'spec.approvedBy must be your own name, ' + request.userInfo.username + ', and cannot be changed'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-approval
  labels: {{- include "tidewright.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [core.cs.sap.com], apiVersions: ["*"], operations: [UPDATE], resources: [components]}
      - {apiGroups: [delivery.ocm.software], apiVersions: ["*"], operations: [UPDATE], resources: [namespaceddeployers, deployers]}
  matchConditions:
    - name: is-lowered
      expression: >-
        oldObject.?spec.?approval.orValue('Never') != 'Never' &&
        !(object.?spec.?approval.orValue('Never') in ['Always', string(oldObject.spec.approval)])
  validations:
    - expression: >-
        authorizer.group('tidewright.dev').resource('approvals')
        .namespace(object.metadata.?namespace.orValue('{{ .Release.Namespace }}')).check('create').allowed()
      message: only someone who may approve plans may lower spec.approval
      reason: Forbidden
{{- range list "approver" "approval" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-{{ . }}
  labels: {{- include "tidewright.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}-{{ . }}
  validationActions: [Deny]
{{- end }}
{{- end }}
