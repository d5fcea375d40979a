# OpenShift and OpenShift Data Foundation. Sources: openshift/api, {apps,route}/v1/types.go and operator/v1;
# red-hat-storage/ocs-operator, controllers/util/status.go.

# A rollout that times out or is cancelled is not retried. A test configuration scales itself back to zero.
- apiVersion: apps.openshift.io/v1
  kind: DeploymentConfig
  failed: lacks('Progressing') && reason('Progressing') in ['ProgressDeadlineExceeded', 'RolloutCancelled']
  current: >-
    cel.bind(want, spec.?test.orValue(false) ? 0 : spec.?replicas.orValue(0),
    (has(status.observedGeneration) && spec.?paused.orValue(false)) ||
    (reason('Progressing') == 'NewReplicationControllerAvailable' &&
    status.?replicas.orValue(0) == want && status.?availableReplicas.orValue(0) >= want))
# One router is enough: with sharding, the others may reject the host.
- apiVersion: route.openshift.io/v1
  kind: Route
  current: >-
    has(status.ingress) && status.ingress != null &&
    status.ingress.exists(i, i.?conditions.orValue([]).exists(c, c.type == 'Admitted' && c.status == 'True'))
- apiVersion: operator.openshift.io/v1
  kind: IngressController
  current: >-
    (holds('Admitted') && spec.?replicas.orValue(1) == 0) ||
    (holds('Available') && !holds('Progressing') && !holds('Degraded') && !lacks('DeploymentReplicasAllAvailable'))
# Most cluster operators report conditions per controller, told apart by a prefix.
- &operator
  apiVersion: operator.openshift.io/v1
  kind: DNS
  current: >-
    has(status.conditions) && (spec.?managementState.orValue('') in ['Unmanaged', 'Removed'] ||
    (status.conditions.exists(c, c.type.endsWith('Available') && c.status == 'True') &&
    !status.conditions.exists(c, c.type.endsWith('Available') ? c.status == 'False' :
    (c.type.endsWith('Degraded') || c.type.endsWith('Progressing')) && c.status == 'True')))
- {<<: *operator, kind: Authentication}
- {<<: *operator, kind: Console}
- {<<: *operator, kind: Etcd}
- {<<: *operator, kind: KubeAPIServer}
- {<<: *operator, kind: KubeControllerManager}
- {<<: *operator, kind: KubeScheduler}
- {<<: *operator, kind: Network}
- {<<: *operator, kind: OpenShiftAPIServer}
- {<<: *operator, kind: Storage}
- {apiVersion: operator.openshift.io/v1alpha1, kind: ImageContentSourcePolicy, current: "true"}
- apiVersion: ocs.openshift.io/v1
  kind: StorageCluster
  current: holds('Available') && !holds('Progressing') && !holds('Degraded') && !lacks('ReconcileComplete')
