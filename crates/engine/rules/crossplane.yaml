# Crossplane and its providers. From crossplane/crossplane apis/{pkg/v1,apiextensions/v1,ops/v1alpha1}/conditions.go
# and crossplane/crossplane-runtime apis/common/v1/condition.go.

# Ready describes the external resource, and stays true while an update to it fails; Synced shows that.
- &managed
  apiVersion: "*.crossplane.io/v1"
  current: >-
    reason('Synced') == 'ReconcilePaused' ||
    holds('Ready') && (holds('Synced') || !status.conditions.exists(c, c.type == 'Synced'))
- {<<: *managed, apiVersion: "*.upbound.io/v1beta1"}
- {apiVersion: "*.crossplane.io/v1", kind: ProviderConfig, current: "true"}
- {apiVersion: "*.crossplane.io/v1", kind: ClusterProviderConfig, current: "true"}
- {apiVersion: "*.crossplane.io/v1", kind: ProviderConfigUsage, current: "true"}
- {apiVersion: "*.crossplane.io/v1", kind: StoreConfig, current: "true"}
- {apiVersion: "*.upbound.io/v1beta1", kind: ProviderConfig, current: "true"}
- {apiVersion: "*.upbound.io/v1beta1", kind: ClusterProviderConfig, current: "true"}
- {apiVersion: "*.upbound.io/v1beta1", kind: ProviderConfigUsage, current: "true"}
- {apiVersion: "*.upbound.io/v1beta1", kind: StoreConfig, current: "true"}

- &package
  apiVersion: pkg.crossplane.io/v1
  kind: Provider
  current: holds('Installed') && holds('Healthy') || reason('Synced') == 'ReconcilePaused'
- {<<: *package, kind: Configuration}
- {<<: *package, kind: Function}
# Crossplane 2 splits Healthy in two. A Configuration has no runtime.
- &revision
  apiVersion: pkg.crossplane.io/v1
  kind: ProviderRevision
  current: >-
    spec.?desiredState.orValue('') == 'Inactive' || holds('Healthy') ||
    holds('RevisionHealthy') && (kind == 'ConfigurationRevision' || holds('RuntimeHealthy'))
- {<<: *revision, kind: ConfigurationRevision}
- {<<: *revision, kind: FunctionRevision}
- {apiVersion: pkg.crossplane.io/v1beta1, kind: DeploymentRuntimeConfig, current: "true"}
- {apiVersion: pkg.crossplane.io/v1beta1, kind: ControllerConfig, current: "true"}
- {apiVersion: pkg.crossplane.io/v1beta1, kind: ImageConfig, current: "true"}
- {apiVersion: pkg.crossplane.io/v1beta1, kind: Lock, current: "true"}

- apiVersion: apiextensions.crossplane.io/v1
  kind: CompositeResourceDefinition
  current: holds('Established') && (!has(spec.claimNames) || holds('Offered'))
- apiVersion: apiextensions.crossplane.io/v1alpha1
  kind: ManagedResourceDefinition
  current: holds('Established') || spec.?state.orValue('Inactive') == 'Inactive'
- apiVersion: apiextensions.crossplane.io/v1alpha1
  kind: ManagedResourceActivationPolicy
  current: holds('Healthy')
- {apiVersion: apiextensions.crossplane.io/v1, kind: Composition, current: "true"}
- {apiVersion: apiextensions.crossplane.io/v1, kind: CompositionRevision, current: "true"}
- {apiVersion: apiextensions.crossplane.io/v1, kind: EnvironmentConfig, current: "true"}

- apiVersion: ops.crossplane.io/v1alpha1
  kind: Operation
  failed: lacks('Succeeded')
  current: holds('Succeeded')
- apiVersion: ops.crossplane.io/v1alpha1
  kind: CronOperation
  failed: reason('Scheduling') == 'ScheduleInvalid'
  current: holds('Scheduling') || reason('Scheduling') == 'SchedulePaused'
- apiVersion: ops.crossplane.io/v1alpha1
  kind: WatchOperation
  current: holds('Watching') || reason('Watching') == 'WatchPaused'

# The package API before pkg.crossplane.io nests its conditions.
- &stack
  apiVersion: stacks.crossplane.io/v1alpha1
  kind: StackInstall
  current: status.?conditionedStatus.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
- {<<: *stack, kind: ClusterStackInstall}
