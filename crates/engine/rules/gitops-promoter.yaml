# GitOps Promoter. From argoproj-labs/gitops-promoter api/v1alpha1.
- apiVersion: promoter.argoproj.io/v1alpha1
  current: holds('Ready')
# Ready only says that the last reconciliation worked. A change has arrived once it is on the active branch.
- apiVersion: promoter.argoproj.io/v1alpha1
  kind: ChangeTransferPolicy
  current: >-
    holds('Ready') && status.?active.?dry.?sha.orValue('') != '' &&
    status.active.dry.sha == status.?proposed.?dry.?sha.orValue('')
- apiVersion: promoter.argoproj.io/v1alpha1
  kind: PromotionStrategy
  current: >-
    holds('Ready') && size(status.?environments.orValue([])) > 0 &&
    status.environments.all(e,
    e.?active.?dry.?sha.orValue('') != '' && e.active.dry.sha == e.?proposed.?dry.?sha.orValue('') &&
    e.active.?commitStatuses.orValue([]).all(s, s.?phase.orValue('') == 'success'))
# A selector that matches no Application gates nothing.
- apiVersion: promoter.argoproj.io/v1alpha1
  kind: ArgoCDCommitStatus
  current: holds('Ready') && size(status.?applicationsSelected.orValue([])) > 0
# A gate is evaluated again for each commit, so its failure is a wait.
- &gate
  apiVersion: promoter.argoproj.io/v1alpha1
  kind: TimedCommitStatus
  current: holds('Ready') && status.?environments.orValue([]).all(e, e.?phase.orValue('') == 'success')
- {<<: *gate, kind: GitCommitStatus}
- {<<: *gate, kind: WebRequestCommitStatus}
- {apiVersion: promoter.argoproj.io/v1alpha1, kind: ControllerConfiguration, current: "true"}
