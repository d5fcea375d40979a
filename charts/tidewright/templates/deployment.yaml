{{- $manager := .Values.manager }}
{{- $probePort := include "tidewright.port" $manager.healthProbe.bindAddress }}
{{- /* An upgrade with --reuse-values lacks the values that are newer than its release. */}}
{{- $receiver := .Values.pushReceiver | default dict }}
{{- if and (gt (int $manager.replicas) 1) (not $manager.leaderElection.enabled) }}
{{- fail "manager.replicas above 1 needs manager.leaderElection.enabled" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tidewright.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tidewright.labels" . | nindent 4 }}
spec:
  replicas: {{ $manager.replicas }}
  {{- if not $manager.leaderElection.enabled }}
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels: {{- include "tidewright.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tidewright.labels" . | nindent 8 }}
      {{- $annotations := deepCopy ($manager.podAnnotations | default dict) }}
      {{- with $manager.healthCheckExprs }}
      {{- /* The Pods read the rules from here, and so are replaced when those change. */}}
      {{- $_ := set $annotations "tidewright.dev/health-rules" (toJson .) }}
      {{- end }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "tidewright.fullname" . }}
      securityContext: {{- toYaml $manager.podSecurityContext | nindent 8 }}
      containers:
        - name: manager
          image: {{ printf "%s:%v" $manager.image.repository ($manager.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $manager.image.pullPolicy }}
          args:
            - --operator-namespace={{ .Release.Namespace }}
            - --log-level={{ $manager.logging.level }}
            - --log-format={{ $manager.logging.encoder }}
            - --health-probe-bind-address={{ $manager.healthProbe.bindAddress }}
            - --metrics-bind-address={{ $manager.metricsServer.bindAddress }}
            - --metrics-secure={{ $manager.metricsServer.secure }}
            - --leader-elect={{ $manager.leaderElection.enabled }}
            - --leader-election-lease-duration={{ $manager.leaderElection.leaseDuration }}
            {{- with $manager.leaderElection.id }}
            - --leader-election-id={{ . }}
            {{- end }}
            - --max-concurrent-reconciles={{ $manager.maxConcurrentReconciles }}
            - --deployer-download-max-resource-size={{ $manager.cache.deployerDownloadMaxResourceSize }}
            - --cache-dir=/var/cache/tidewright
            - --cache-size={{ dig "size" "1Gi" $manager.cache }}
            {{- if $manager.refuseUnverifiedResources }}
            - --refuse-unverified-resources
            {{- end }}
            {{- if $manager.healthCheckExprs }}
            - --health-rules=/etc/tidewright/health-rules.json
            {{- end }}
            - --enable-component={{ $manager.component.enabled }}
            - --enable-ocm-repository={{ $manager.ocmRepository.enabled }}
            - --enable-ocm-component={{ $manager.ocmComponent.enabled }}
            - --enable-ocm-resource={{ $manager.ocmResource.enabled }}
            - --enable-deployer={{ and $manager.deployer.enabled (not .Values.multiTenant.enabled) }}
            - --enable-namespaced-deployer={{ $manager.namespacedDeployer.enabled }}
            - --enable-replication={{ $manager.replication.enabled }}
            {{- with $manager.watchNamespace }}
            - --namespace={{ . }}
            {{- end }}
            {{- with $manager.watchLabelSelector }}
            - {{ printf "--watch-label-selector=%s" . | quote }}
            {{- end }}
            {{- with $manager.eventsAddress }}
            - {{ printf "--events-address=%s" . | quote }}
            {{- end }}
            {{- with include "tidewright.defaultServiceAccount" . }}
            - --default-service-account={{ . }}
            {{- end }}
            {{- if .Values.multiTenant.enabled }}
            - --no-cross-namespace-refs
            - --no-lookup-with-kubeconfig
            - {{ printf "--allowed-source-hosts=%s" (join "," .Values.multiTenant.allowedSourceHosts) | quote }}
            - {{ printf "--replaced-operator-namespaces=%s" (join "," .Values.multiTenant.replacedOperatorNamespaces) | quote }}
            {{- end }}
            {{- if .Values.webhook.enable }}
            - --webhook-configuration={{ include "tidewright.fullname" . }}-webhook
            - --webhook-bind-address={{ .Values.webhook.bindAddress }}
            - --webhook-certificate-lifetime={{ .Values.webhook.certificateLifetime }}
            {{- end }}
            {{- if $receiver.enable }}
            - --push-receiver-bind-address={{ $receiver.bindAddress | default ":9292" }}
            - --push-receiver-secret-file=/etc/push-receiver/token
            {{- end }}
            {{- range $manager.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with $manager.env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            {{- with $probePort }}
            - {name: probes, containerPort: {{ . }}}
            {{- end }}
            {{- with include "tidewright.port" $manager.metricsServer.bindAddress }}
            - {name: metrics, containerPort: {{ . }}}
            {{- end }}
            {{- if .Values.webhook.enable }}
            - {name: webhook, containerPort: {{ include "tidewright.port" .Values.webhook.bindAddress }}}
            {{- end }}
            {{- if $receiver.enable }}
            - {name: pushes, containerPort: {{ include "tidewright.port" ($receiver.bindAddress | default ":9292") }}}
            {{- end }}
          {{- if $probePort }}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            {{- omit $manager.livenessProbe "path" "port" | toYaml | nindent 12 }}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            {{- omit $manager.readinessProbe "path" "port" | toYaml | nindent 12 }}
          {{- end }}
          resources: {{- toYaml $manager.resources | nindent 12 }}
          securityContext: {{- toYaml $manager.securityContext | nindent 12 }}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            - {name: downloads, mountPath: /var/cache/tidewright}
            {{- if $receiver.enable }}
            - {name: push-receiver, mountPath: /etc/push-receiver, readOnly: true}
            {{- end }}
            {{- if $manager.healthCheckExprs }}
            - {name: health-rules, mountPath: /etc/tidewright, readOnly: true}
            {{- end }}
            {{- with $manager.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        # Renders put decrypted files here, which must not reach a disk.
        - name: scratch
          emptyDir: {medium: Memory}
        - name: downloads
          emptyDir: {}
        {{- if $receiver.enable }}
        - name: push-receiver
          secret: {secretName: {{ required "pushReceiver.enable needs pushReceiver.secretName" $receiver.secretName | quote }}}
        {{- end }}
        {{- if $manager.healthCheckExprs }}
        - name: health-rules
          downwardAPI:
            items:
              - path: health-rules.json
                fieldRef: {fieldPath: "metadata.annotations['tidewright.dev/health-rules']"}
        {{- end }}
        {{- with $manager.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tidewright.selector" . | nindent 14 }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "affinity" "nodeSelector" "tolerations" }}
      {{- with get $manager $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
{{- if .Values.podDisruptionBudget.enable }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "tidewright.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tidewright.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tidewright.selector" . | nindent 6 }}
{{- end }}
