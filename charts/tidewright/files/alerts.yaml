# Prometheus rules. The chart replaces job="tidewright" by the job of its release.
groups:
  - name: tidewright
    rules:
      - alert: TidewrightNotRunning
        expr: absent(tidewright_active{job="tidewright"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica runs the controllers, so nothing is delivered or repaired. /readyz and the log say why.
      - alert: TidewrightObjectFailed
        expr: max by (group, kind, namespace, name) (tidewright_object_status{job="tidewright", status="Failed"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has failed. Its Ready condition says why."
      - alert: TidewrightObjectStuck
        expr: >-
          max by (group, kind, namespace, name)
          (tidewright_object_status{job="tidewright", status=~"Progressing|Deleting"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has been waiting for an hour."
      - alert: TidewrightDriftKeepsReturning
        expr: sum(increase(tidewright_drift_repairs_total{job="tidewright"}[15m])) > 2
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Something keeps changing members. The DriftRepaired events name it.
      - alert: TidewrightQueueBacklog
        expr: max by (controller) (workqueue_depth{job="tidewright"}) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.controller }} controller does not keep up."
      - alert: TidewrightRequestsFailing
        expr: >-
          sum(rate(rest_client_requests_total{job="tidewright", code=~"5..|429|<error>"}[5m]))
          / sum(rate(rest_client_requests_total{job="tidewright"}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than a tenth of the requests to API servers fail.
      - alert: TidewrightWebhookCertificateExpiring
        expr: min(tidewright_webhook_certificate_expiry_seconds{job="tidewright"}) - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The webhook's certificate has not been replaced, and expires within a week.
