# Gatekeeper. From open-policy-agent/frameworks constraint/pkg/apis/templates/v1/constrainttemplate_types.go and
# open-policy-agent/gatekeeper apis/status/v1beta1/constraintpodstatus_types.go.

# Each Gatekeeper pod reports for itself in status.byPod.
- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  current: >-
    status.?created.orValue(false) &&
    status.?byPod.orValue([]).all(p,
    p.?observedGeneration.orValue(0) >= metadata.?generation.orValue(0) && size(p.?errors.orValue([])) == 0)
- &enforced
  apiVersion: constraints.gatekeeper.sh/v1beta1
  current: >-
    size(status.?byPod.orValue([])) > 0 &&
    status.byPod.all(p,
    p.?observedGeneration.orValue(0) >= metadata.?generation.orValue(0) && p.?enforced.orValue(false))
- {<<: *enforced, apiVersion: mutations.gatekeeper.sh/v1}
- {apiVersion: config.gatekeeper.sh/v1alpha1, kind: Config, current: "true"}
- {apiVersion: syncset.gatekeeper.sh/v1alpha1, kind: SyncSet, current: "true"}
- {apiVersion: expansion.gatekeeper.sh/v1beta1, kind: ExpansionTemplate, current: "true"}
