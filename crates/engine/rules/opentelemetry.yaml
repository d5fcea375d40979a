# OpenTelemetry operator. From open-telemetry/opentelemetry-operator internal/status/collector/collector.go and
# apis/v1alpha1/instrumentation_types.go.

# statusReplicas reads "ready/total". A sidecar has none, nor has a DaemonSet under older operators.
- apiVersion: opentelemetry.io/v1beta1
  kind: OpenTelemetryCollector
  current: >-
    cel.bind(pods, status.?scale.?statusReplicas.orValue('').split('/'),
    status.?version.orValue('') != '' &&
    (size(pods) != 2 || pods[0] == pods[1] &&
    (pods[1] != '0' || spec.?replicas.orValue(1) == 0 || spec.?mode.orValue('') in ['daemonset', 'sidecar'])))
- {apiVersion: opentelemetry.io/v1alpha1, kind: Instrumentation, current: "true"}
