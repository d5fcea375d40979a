# KEDA. From kedacore/keda apis/keda/v1alpha1/condition_types.go.

# Active is false on an idle target, which is healthy. Fallback means that the triggers keep failing.
- &scaled
  apiVersion: keda.sh/v1alpha1
  kind: ScaledObject
  current: holds('Paused') || holds('Ready') && !holds('Fallback')
- {<<: *scaled, kind: ScaledJob}
- {apiVersion: keda.sh/v1alpha1, kind: TriggerAuthentication, current: "true"}
- {apiVersion: keda.sh/v1alpha1, kind: ClusterTriggerAuthentication, current: "true"}
