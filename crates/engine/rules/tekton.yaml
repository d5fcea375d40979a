# Tekton Pipelines and Triggers. Source: tektoncd/pipeline, pkg/apis/pipeline/v1/taskrun_types.go.

# Succeeded stays Unknown through retries, so False is final. A run held by spec.status rests until it is edited.
- &run
  apiVersion: tekton.dev/v1
  kind: TaskRun
  failed: lacks('Succeeded')
  current: >-
    holds('Succeeded') ||
    (has(status.conditions) && spec.?status.orValue('') in ['PipelineRunPending', 'TaskRunPending'])
- {<<: *run, kind: CustomRun}
- {<<: *run, kind: PipelineRun}
- {apiVersion: tekton.dev/v1, kind: Pipeline, current: "true"}
- {apiVersion: tekton.dev/v1, kind: Task, current: "true"}
- {apiVersion: tekton.dev/v1beta1, kind: ClusterTask, current: "true"}
- {apiVersion: tekton.dev/v1beta1, kind: StepAction, current: "true"}
- apiVersion: triggers.tekton.dev/v1beta1
  kind: EventListener
  current: holds('Ready')
- {apiVersion: triggers.tekton.dev/v1beta1, kind: ClusterTriggerBinding, current: "true"}
- {apiVersion: triggers.tekton.dev/v1beta1, kind: Trigger, current: "true"}
- {apiVersion: triggers.tekton.dev/v1beta1, kind: TriggerBinding, current: "true"}
- {apiVersion: triggers.tekton.dev/v1beta1, kind: TriggerTemplate, current: "true"}
