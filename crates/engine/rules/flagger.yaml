# Flagger. From fluxcd/flagger pkg/apis/flagger/v1beta1/status.go.
- apiVersion: flagger.app/v1beta1
  kind: Canary
  failed: status.?phase.orValue('') == 'Failed' && !spec.?suspend.orValue(false)
  current: status.?phase.orValue('') in ['Initialized', 'Succeeded'] || spec.?suspend.orValue(false)
- {apiVersion: flagger.app/v1beta1, kind: MetricTemplate, current: "true"}
- {apiVersion: flagger.app/v1beta1, kind: AlertProvider, current: "true"}
