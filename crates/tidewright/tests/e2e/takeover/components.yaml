# What the original operator was given. component-state.json is what it made of it.
apiVersion: core.cs.sap.com/v1alpha1
kind: Blueprint
metadata: {name: chart, namespace: takeover}
spec:
  files:
    Chart.yaml: |
      {apiVersion: v2, name: shop, version: 1.0.0}
    values.yaml: |
      {extra: true, replicas: 1}
    templates/hooks.yaml: |
      {{- range $name, $hook := dict "seed" "post-install" "migrate" "pre-install,pre-upgrade" "smoke" "post-upgrade" }}
      ---
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: {{ $name }}
        annotations:
          helm.sh/hook: {{ $hook }}
          {{- if ne $name "smoke" }}
          helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
          {{- end }}
      spec:
        template:
          spec:
            restartPolicy: Never
            containers: [{name: main, image: "app:1"}]
      {{- end }}
    templates/database.yaml: |
      {{- $existing := lookup "v1" "Secret" .Release.Namespace "database" }}
      apiVersion: v1
      kind: Secret
      metadata: {name: database}
      data:
        marker: {{ if $existing }}{{ $existing.data.marker }}{{ else }}{{ randAlpha 8 | b64enc }}{{ end }}
      ---
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: database}
      spec:
        replicas: {{ .Values.replicas }}
        serviceName: database
        selector:
          matchLabels: {app: database}
        template:
          metadata:
            labels: {app: database, app.kubernetes.io/managed-by: {{ .Release.Service }}}
          spec:
            containers: [{name: main, image: "db:1", resources: {limits: {cpu: 2000m}}}]
        volumeClaimTemplates:
          - metadata: {name: data}
            spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    templates/settings.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: settings}
      data: {revision: "{{ .Release.Revision }}", key: "a <b> & c"}
      {{- if .Values.extra }}
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: extra}
      {{- end }}
---
apiVersion: core.cs.sap.com/v1alpha1
kind: Component
metadata:
  name: chart
  namespace: takeover
  annotations: {example.com/team: "shop & co"}
spec:
  sourceRef:
    blueprint: {name: chart}
  timeout: 90s
  values: {replicas: 2, ratio: 0.25}
---
apiVersion: core.cs.sap.com/v1alpha1
kind: Blueprint
metadata: {name: plain, namespace: takeover}
spec:
  files:
    app.yaml: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: api}
      spec:
        selector:
          matchLabels: {app: api}
        template:
          metadata:
            labels: {app: api}
          spec:
            containers: [{name: main, image: "app:1"}]
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: recreated
        annotations: {component-operator.cs.sap.com/update-policy: recreate}
      data: {key: "1"}
---
apiVersion: core.cs.sap.com/v1alpha1
kind: Component
metadata: {name: plain, namespace: takeover}
spec:
  sourceRef:
    blueprint: {name: plain}
