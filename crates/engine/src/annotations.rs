//! The annotations that users write on manifests and owners.

pub const ADOPTION_POLICY: &str = "component-operator.cs.sap.com/adoption-policy";
pub const RECONCILE_POLICY: &str = "component-operator.cs.sap.com/reconcile-policy";
pub const UPDATE_POLICY: &str = "component-operator.cs.sap.com/update-policy";
pub const DELETE_POLICY: &str = "component-operator.cs.sap.com/delete-policy";
pub const REAPPLY_INTERVAL: &str = "component-operator.cs.sap.com/reapply-interval";
pub const APPLY_ORDER: &str = "component-operator.cs.sap.com/apply-order";
pub const DELETE_ORDER: &str = "component-operator.cs.sap.com/delete-order";
pub const PURGE_ORDER: &str = "component-operator.cs.sap.com/purge-order";
pub const STATUS_HINT: &str = "component-operator.cs.sap.com/status-hint";
pub const DISABLE_EVENTS: &str = "component-operator.cs.sap.com/disable-events";

pub const DRIFT: &str = "tidewright.dev/drift";
pub const IGNORE_FIELDS: &str = "tidewright.dev/ignore-fields";
pub const RECREATE_ON_IMMUTABLE: &str = "tidewright.dev/recreate-on-immutable";
/// On an owner: a new value has its source and members checked now, without starting a new revision.
pub const RECONCILE_REQUESTED_AT: &str = "tidewright.dev/reconcile-requested-at";
/// On a Component: a new value starts a new revision from unchanged inputs.
pub const RERENDER: &str = "tidewright.dev/rerender";
/// On a Component: names the cluster whose objects are given up, so that it can move on or be deleted.
pub const ABANDON_CLUSTER: &str = "tidewright.dev/abandon-cluster";
/// On a Component: `true` lets a deletion go ahead without its hooks.
pub const SKIP_DELETE_HOOKS: &str = "tidewright.dev/skip-delete-hooks";
/// On a Component: `true` has its deletion keep every member. The operator sets it for `--cascade=orphan`.
pub const ORPHAN_MEMBERS: &str = "tidewright.dev/orphan-members";
/// On an owner: asks for a rollback, or lifts one. The operator removes it once it has stored the answer.
pub const ROLLBACK: &str = "tidewright.dev/rollback";
/// On a Component, while `tidewright import` is at work: the number of its first revision, which takes over what runs.
pub const TAKES_OVER: &str = "tidewright.dev/takes-over";
/// On a member: once its wave is reached, nothing is rolled back automatically.
pub const POINT_OF_NO_RETURN: &str = "tidewright.dev/point-of-no-return";
pub const HOOK: &str = "tidewright.dev/hook";
pub const DELETE_ON_FAILURE: &str = "tidewright.dev/delete-on-failure";

pub const HELM_HOOK: &str = "helm.sh/hook";
pub const HELM_RESOURCE_POLICY: &str = "helm.sh/resource-policy";
