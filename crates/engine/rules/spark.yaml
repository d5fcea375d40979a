# Kubeflow Spark operator. Source: kubeflow/spark-operator, api/v1beta2/{,scheduled}sparkapplication_types.go.

# RUNNING is ready because a streaming application never completes. SUBMISSION_FAILED and FAILING may be retried.
- apiVersion: sparkoperator.k8s.io/v1beta2
  kind: SparkApplication
  failed: status.?applicationState.?state.orValue('') == 'FAILED'
  current: status.?applicationState.?state.orValue('') in ['RUNNING', 'COMPLETED', 'SUSPENDED']
# The controller writes no status for a suspended schedule.
- apiVersion: sparkoperator.k8s.io/v1beta2
  kind: ScheduledSparkApplication
  failed: status.?scheduleState.orValue('') == 'FailedValidation'
  current: status.?scheduleState.orValue('') == 'Scheduled' || spec.?suspend.orValue(false)
