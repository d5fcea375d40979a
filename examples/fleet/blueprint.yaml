# A small application in three waves. Its values put it into the states that the console shows.
apiVersion: core.cs.sap.com/v1alpha1
kind: Blueprint
metadata:
  name: app
spec:
  files:
    Chart.yaml: |
      {apiVersion: v2, name: app, version: 1.4.0}
    values.yaml: |
      {version: "1.0", replicas: 2, crashes: false, hangs: false, exports: true}
    templates/app.yaml: |
      {{- $name := .Release.Name }}
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: {{ $name }}}
      data: {logLevel: info, version: {{ quote .Values.version }}}
      ---
      apiVersion: v1
      kind: Secret
      metadata: {name: {{ $name }}}
      stringData: {password: not-for-the-screen}
      ---
      apiVersion: v1
      kind: ServiceAccount
      metadata: {name: {{ $name }}}
      ---
      apiVersion: v1
      kind: Service
      metadata:
        name: {{ $name }}-api
        annotations: {component-operator.cs.sap.com/apply-order: "10"}
      spec:
        selector: {app: {{ $name }}-api}
        ports: [{port: 80, protocol: TCP}]
      {{- range $part, $wave := dict "api" "10" "worker" "20" }}
      ---
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: {{ $name }}-{{ $part }}
        annotations: {component-operator.cs.sap.com/apply-order: {{ quote $wave }}}
      spec:
        replicas: {{ $.Values.replicas }}
        selector: {matchLabels: {app: {{ $name }}-{{ $part }}}}
        template:
          metadata:
            labels: {app: {{ $name }}-{{ $part }}}
            annotations:
              sandbox.tidewright.dev/fail: {{ quote $.Values.crashes }}
              sandbox.tidewright.dev/hold: {{ quote $.Values.hangs }}
          spec:
            containers:
              - name: {{ $part }}
                image: registry.example/{{ $name }}/{{ $part }}:{{ $.Values.version }}
      {{- end }}
      {{- if .Values.exports }}
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: {{ $name }}-exports
        annotations: {component-operator.cs.sap.com/apply-order: "20"}
      data: {schedule: "0 3 * * *"}
      {{- end }}
