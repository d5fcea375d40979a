# SpinKube. Source: spinkube/spin-operator, internal/controller/spinapp_controller.go.

# The conditions are copies of the Deployment's, so Progressing stays True after a rollout and its reason decides.
- &app
  apiVersion: core.spinkube.dev/v1alpha1
  kind: SpinApp
  failed: reason('Progressing') == 'ProgressDeadlineExceeded'
  current: >-
    holds('Available') && reason('Progressing') == 'NewReplicaSetAvailable' &&
    status.?readyReplicas.orValue(0) >= spec.?replicas.orValue(0)
- {<<: *app, apiVersion: core.spinoperator.dev/v1alpha1}
- {apiVersion: core.spinkube.dev/v1alpha1, kind: SpinAppExecutor, current: "true"}
- {apiVersion: core.spinoperator.dev/v1alpha1, kind: SpinAppExecutor, current: "true"}
