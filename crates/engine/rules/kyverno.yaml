# Kyverno. From kyverno/kyverno api/kyverno/v1/policy_status.go and
# api/policies.kyverno.io/v1alpha1/validating_policy.go.
- {apiVersion: kyverno.io/v1, kind: Policy, current: "holds('Ready')"}
- {apiVersion: kyverno.io/v1, kind: ClusterPolicy, current: "holds('Ready')"}
- {apiVersion: kyverno.io/v2, kind: CleanupPolicy, current: "true"}
- {apiVersion: kyverno.io/v2, kind: ClusterCleanupPolicy, current: "true"}
- {apiVersion: kyverno.io/v2, kind: PolicyException, current: "true"}
- &policy
  apiVersion: policies.kyverno.io/v1alpha1
  kind: ValidatingPolicy
  current: status.?conditionStatus.?ready.orValue(false)
- {<<: *policy, kind: NamespacedValidatingPolicy}
- {<<: *policy, kind: ImageValidatingPolicy}
- {<<: *policy, kind: NamespacedImageValidatingPolicy}
- {<<: *policy, kind: MutatingPolicy}
- {<<: *policy, kind: NamespacedMutatingPolicy}
# The other kinds (generating and deleting policies, exceptions) may never set the flag.
- apiVersion: policies.kyverno.io/v1alpha1
  current: status.?conditionStatus.?ready.orValue(true)
