# Prometheus operator. From prometheus-operator/prometheus-operator pkg/operator/statefulset_reporter.go.

# Available counts ready pods of any revision, so it holds before a rolling update has finished.
- &workload
  apiVersion: monitoring.coreos.com/v1
  kind: Prometheus
  current: >-
    spec.?paused.orValue(false) ||
    holds('Reconciled') && (holds('Available') || spec.?replicas.orValue(1) == 0) &&
    status.?updatedReplicas.orValue(0) >= status.?replicas.orValue(0)
- {<<: *workload, kind: PrometheusAgent}
- {<<: *workload, kind: Alertmanager}
- {<<: *workload, kind: ThanosRuler}
- {apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, current: "true"}
- {apiVersion: monitoring.coreos.com/v1, kind: PodMonitor, current: "true"}
- {apiVersion: monitoring.coreos.com/v1, kind: Probe, current: "true"}
- {apiVersion: monitoring.coreos.com/v1, kind: PrometheusRule, current: "true"}
- {apiVersion: monitoring.coreos.com/v1alpha1, kind: ScrapeConfig, current: "true"}
- {apiVersion: monitoring.coreos.com/v1alpha1, kind: AlertmanagerConfig, current: "true"}
