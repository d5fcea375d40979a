# VictoriaMetrics operator. From VictoriaMetrics/operator internal/controller/operator/factory/reconcile/status.go.

# "failed" is retried. Older operators name the field after the kind, or just "status".
- apiVersion: operator.victoriametrics.com/v1beta1
  current: >-
    spec.?paused.orValue(false) ||
    status.?updateStatus.or(status.?clusterStatus).or(status.?singleStatus).or(status.?status).orValue('') ==
    'operational'
# Configuration gets a status only once a workload selects it.
- &configuration
  apiVersion: operator.victoriametrics.com/v1beta1
  kind: VMRule
  current: status.?updateStatus.or(status.?status).orValue('') != 'failed'
- {<<: *configuration, kind: VMServiceScrape}
- {<<: *configuration, kind: VMPodScrape}
- {<<: *configuration, kind: VMNodeScrape}
- {<<: *configuration, kind: VMStaticScrape}
- {<<: *configuration, kind: VMScrapeConfig}
- {<<: *configuration, kind: VMProbe}
- {<<: *configuration, kind: VMUser}
- {<<: *configuration, kind: VMAlertmanagerConfig}
