# Apache Flink Kubernetes operator. Source: apache/flink-kubernetes-operator, flink-kubernetes-operator-api/src/main/
# java/org/apache/flink/kubernetes/operator/api/{status/CommonStatus,lifecycle/ResourceLifecycleState}.java.

# lifecycleState FAILED alone is not final: it also marks a first deployment that the operator retries.
# A job created suspended is never deployed and stays CREATED. A session cluster has no job.
- &job
  apiVersion: flink.apache.org/v1beta1
  kind: FlinkDeployment
  failed: >-
    cel.bind(step, status.?reconciliationStatus.?state.orValue(''),
    step == 'ROLLED_BACK' || (step == 'DEPLOYED' && status.?jobStatus.?state.orValue('') == 'FAILED'))
  current: >-
    cel.bind(job, status.?jobStatus.?state.orValue(''),
    cel.bind(manager, kind == 'FlinkSessionJob' || status.?jobManagerDeploymentStatus.orValue('') == 'READY',
    (spec.?job.?state.orValue('') == 'suspended' && status.?lifecycleState.orValue('') in ['SUSPENDED', 'CREATED']) ||
    (!(status.?reconciliationStatus.?state.orValue('') in ['UPGRADING', 'ROLLING_BACK']) &&
    status.?error.orValue('') in ['', null] &&
    (job in ['FINISHED', 'SUSPENDED'] ||
    (manager && (job == 'RUNNING' || (kind == 'FlinkDeployment' && !has(spec.job))))))))
- {<<: *job, kind: FlinkSessionJob}
