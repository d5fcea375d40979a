# Cluster API, v1beta1 and v1beta2 status. Sources: kubernetes-sigs/cluster-api, api/{core,controlplane,bootstrap,
# addons}; kubernetes-sigs/cluster-api-provider-aws, controlplane/eks/api/v1beta2/conditions_consts.go.

# The summary condition is Ready in v1beta1 and Available in v1beta2. Only v1beta1 has terminal failures.
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  failed: &terminal has(status.failureReason) || has(status.failureMessage) || status.?phase.orValue('') == 'Failed'
  current: >-
    holds('Paused') || (has(status.phase) && spec.?paused.orValue(false)) ||
    (status.?phase.orValue('') == 'Provisioned' && (holds('Ready') || holds('Available')) &&
    !holds('RollingOut') && !lacks('TopologyReconciled'))
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  failed: *terminal
  current: holds('Paused') || (status.?phase.orValue('') == 'Running' && holds('Ready'))
# In v1beta2 the phase is Running as soon as enough Machines exist, ready or not.
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineDeployment
  failed: *terminal
  current: >-
    holds('Paused') || (has(status.phase) && spec.?paused.orValue(false)) ||
    (status.?phase.orValue('') == 'Running' && !holds('RollingOut') &&
    cel.bind(want, spec.?replicas.orValue(status.?replicas.orValue(0)),
    status.?replicas.orValue(0) == want && status.?availableReplicas.orValue(0) >= want &&
    status.?upToDateReplicas.orValue(status.?updatedReplicas.orValue(0)) >= want))
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  failed: *terminal
  current: >-
    holds('Paused') || (has(status.observedGeneration) &&
    status.?replicas.orValue(0) == spec.?replicas.orValue(1) &&
    status.?availableReplicas.orValue(0) >= spec.?replicas.orValue(1))
# Scaling, unlike ScalingUp and ScalingDown, means that an external autoscaler owns the replica count.
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachinePool
  failed: *terminal
  current: >-
    holds('Paused') ||
    (status.?phase.orValue('') in ['Running', 'Scaling'] && !lacks('Ready') && !lacks('Available'))
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineHealthCheck
  current: >-
    holds('Paused') ||
    (holds('RemediationAllowed') && status.?currentHealthy.orValue(0) >= status.?expectedMachines.orValue(0))
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: ClusterClass
  current: >-
    holds('Paused') || (has(status.observedGeneration) && !lacks('VariablesReady') && !lacks('VariablesReconciled'))
- {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDrainRule, current: "true"}

# Providers add kinds to the next two groups, so these rules read the fields of the provider contract.
- apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  failed: *terminal
  current: >-
    kind.endsWith('Template') || holds('Paused') ||
    (status.?ready.orValue(status.?initialization.?controlPlaneInitialized.orValue(false)) &&
    !lacks('Ready') && !lacks('Available') && !holds('EKSControlPlaneUpdating'))
- apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlane
  failed: *terminal
  current: >-
    holds('Paused') ||
    (holds('Available') && !lacks('Ready') && !holds('RollingOut') &&
    cel.bind(want, spec.?replicas.orValue(1),
    status.?replicas.orValue(0) == want && status.?readyReplicas.orValue(0) >= want &&
    status.?upToDateReplicas.orValue(status.?updatedReplicas.orValue(0)) >= want))
- apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
  failed: *terminal
  current: >-
    kind.endsWith('Template') || holds('Paused') ||
    status.?ready.orValue(status.?initialization.?dataSecretCreated.orValue(false))

# A set that selects no cluster yet has no condition.
- apiVersion: addons.cluster.x-k8s.io/v1beta2
  kind: ClusterResourceSet
  current: >-
    holds('Paused') || holds('ResourcesApplied') ||
    (has(status.observedGeneration) && !status.?conditions.orValue([]).exists(c, c.type == 'ResourcesApplied'))
- {apiVersion: addons.cluster.x-k8s.io/v1beta2, kind: ClusterResourceSetBinding, current: "true"}
