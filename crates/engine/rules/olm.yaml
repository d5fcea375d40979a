# Operator Lifecycle Manager.
# Source: operator-framework/api, pkg/operators/v1alpha1/{subscription,catalogsource}_types.go.

# An installed operator is ready while its next upgrade awaits manual approval. CatalogSourcesUnhealthy is
# left out because it covers every visible catalog, used or not.
- apiVersion: operators.coreos.com/v1alpha1
  kind: Subscription
  failed: holds('InstallPlanFailed')
  current: >-
    status.?installedCSV.orValue('') != '' && !holds('ResolutionFailed') &&
    (holds('InstallPlanPending')
    ? reason('InstallPlanPending') == 'RequiresApproval'
    : status.?state.orValue('') == 'AtLatestKnown')
- apiVersion: operators.coreos.com/v1alpha1
  kind: CatalogSource
  failed: status.?reason.orValue('') == 'SpecInvalidError'
  current: status.?connectionState.?lastObservedState.orValue('') == 'READY'
# Phase Failed waits: OLM reinstalls once the requirements are met again.
- apiVersion: operators.coreos.com/v1alpha1
  kind: ClusterServiceVersion
  current: status.?phase.orValue('') == 'Succeeded'
- apiVersion: operators.coreos.com/v1alpha1
  kind: InstallPlan
  failed: status.?phase.orValue('') == 'Failed'
  current: status.?phase.orValue('') == 'Complete'
- {apiVersion: operators.coreos.com/v1, kind: OperatorGroup, current: "true"}
