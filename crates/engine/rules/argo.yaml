# Argo. From argoproj/argo-rollouts utils/rollout/rolloututil.go, argo-cd pkg/apis/application/v1alpha1,
# argo-workflows pkg/apis/workflow/v1alpha1 and argo-events pkg/apis/events/v1alpha1.

# Without automated sync, OutOfSync lasts until a person acts, so only health counts.
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  inProgress: status.?operationState.?phase.orValue('') in ['Running', 'Terminating']
  current: >-
    status.?health.?status.orValue('') in ['Healthy', 'Suspended'] &&
    (status.?sync.?status.orValue('') == 'Synced' ||
    status.?sync.?status.orValue('') == 'OutOfSync' &&
    !(spec.?syncPolicy.?automated.hasValue() && spec.?syncPolicy.?automated.?enabled.orValue(true)))
- apiVersion: argoproj.io/v1alpha1
  kind: ApplicationSet
  current: holds('ResourcesUpToDate') && !holds('ErrorOccurred') && !holds('RolloutProgressing')

# InvalidSpec also covers a Service or template that does not exist yet, which passes, as does a missed deadline.
# A pause step is part of an unfinished update; spec.paused is not. Controllers before 1.0 write no phase.
- apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  inProgress: >-
    cel.bind(wanted, metadata.?annotations[?'rollout.argoproj.io/workload-generation'].orValue(''),
    has(spec.workloadRef) && wanted != '' && string(status.?workloadObservedGeneration.orValue(wanted)) != wanted)
  failed: >-
    status.?abort.orValue(false) ||
    holds('InvalidSpec') &&
    status.conditions.exists(c, c.type == 'InvalidSpec' && !c.?message.orValue('').contains('not found'))
  current: >-
    has(status.phase)
    ? status.phase == 'Healthy' || status.phase == 'Paused' && spec.?paused.orValue(false)
    : cel.bind(hash, status.?currentPodHash.orValue(''), cel.bind(updated, status.?updatedReplicas.orValue(0),
    hash != '' && !holds('InvalidSpec') && !lacks('Progressing') &&
    updated >= spec.?replicas.orValue(1) && status.?availableReplicas.orValue(0) >= updated &&
    (spec.?strategy.?blueGreen.hasValue()
    ? status.?blueGreen.?activeSelector.orValue('') == hash
    : status.?stableRS.orValue(status.?canary.?stableRS.orValue('')) == hash &&
    status.?replicas.orValue(0) == updated)))
- &analysis
  apiVersion: argoproj.io/v1alpha1
  kind: AnalysisRun
  failed: status.?phase.orValue('') in ['Failed', 'Error', 'Inconclusive']
  current: status.?phase.orValue('') == 'Successful'
- {<<: *analysis, kind: Experiment}

- apiVersion: argoproj.io/v1alpha1
  kind: Workflow
  failed: status.?phase.orValue('') in ['Failed', 'Error']
  current: status.?phase.orValue('') == 'Succeeded' || has(status.phase) && spec.?suspend.orValue(false)
# It has no status until its first run, and a later run may clear either error.
- apiVersion: argoproj.io/v1alpha1
  kind: CronWorkflow
  current: spec.?suspend.orValue(false) || !holds('SpecError') && !holds('SubmissionError')

- apiVersion: argoproj.io/v1alpha1
  kind: EventBus
  current: holds('Configured') && holds('Deployed')
- &events
  apiVersion: argoproj.io/v1alpha1
  kind: EventSource
  current: holds('Deployed') && status.conditions.all(c, c.status == 'True')
- {<<: *events, kind: Sensor}

- {apiVersion: argoproj.io/v1alpha1, kind: AppProject, current: "true"}
- {apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, current: "true"}
- {apiVersion: argoproj.io/v1alpha1, kind: ClusterAnalysisTemplate, current: "true"}
- {apiVersion: argoproj.io/v1alpha1, kind: WorkflowTemplate, current: "true"}
- {apiVersion: argoproj.io/v1alpha1, kind: ClusterWorkflowTemplate, current: "true"}
- {apiVersion: argoproj.io/v1alpha1, kind: WorkflowEventBinding, current: "true"}
