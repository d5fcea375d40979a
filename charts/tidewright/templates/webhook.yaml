{{- if .Values.webhook.enable }}
{{- $name := printf "%s-webhook" (include "tidewright.fullname" .) }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tidewright.labels" . | nindent 4 }}
spec:
  selector: {{- include "tidewright.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels: {{- include "tidewright.labels" . | nindent 4 }}
webhooks:
  - name: validate.tidewright.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ .Values.webhook.failurePolicy }}
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    # The operator fills in the caBundle.
    clientConfig:
      {{- with .Values.webhook.url }}
      url: {{ quote . }}
      {{- else }}
      service: {name: {{ $name }}, namespace: {{ .Release.Namespace }}, path: /validate}
      {{- end }}
    {{- with .Values.manager.watchNamespace }}
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ quote . }}
    {{- end }}
    rules:
      - apiGroups: [core.cs.sap.com]
        apiVersions: [v1alpha1]
        resources: [components, blueprints]
        operations: [CREATE, UPDATE]
      - apiGroups: [delivery.ocm.software]
        apiVersions: [v1alpha1]
        resources: [repositories, components, resources, namespaceddeployers]
        operations: [CREATE, UPDATE]
    matchConditions:
      # The API server decides these itself, so finalizers and `suspend` can be changed while no replica answers.
      - name: the-spec-changes
        expression: oldObject == null || object.metadata.generation != oldObject.metadata.generation
      - name: in-more-than-suspend
        expression: >-
          oldObject == null || !has(object.spec) || !has(oldObject.spec)
          || object.spec.exists(f, f != 'suspend' && (!(f in oldObject.spec) || object.spec[f] != oldObject.spec[f]))
          || oldObject.spec.exists(f, f != 'suspend' && !(f in object.spec))
{{- end }}
