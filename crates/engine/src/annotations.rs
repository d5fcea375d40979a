//! The annotations that users write on manifests and owners. Their comments are the text of `docs/reference.md`.

macro_rules! described {
    ($($(#[doc = $text:literal])+ $name:ident = $key:literal;)*) => {
        $($(#[doc = $text])+ pub const $name: &str = $key;)*

        /// Each with what it means.
        pub const ALL: &[(&str, &str)] = &[$(($key, concat!($($text),+))),*];
    };
}

described! {
    /// On a member: `IfUnowned`, `Never` or `Always`. Whether an object that exists already is taken over.
    ADOPTION_POLICY = "component-operator.cs.sap.com/adoption-policy";
    /// On a member: `on-object-change`, `on-object-or-component-change` or `once`. When it is written again.
    RECONCILE_POLICY = "component-operator.cs.sap.com/reconcile-policy";
    /// On a member: `SsaOverride`, `SsaMerge`, `Replace` or `Recreate`. How it is changed.
    UPDATE_POLICY = "component-operator.cs.sap.com/update-policy";
    /// On a member: `Delete`, `Orphan`, `OrphanOnApply` or `OrphanOnDelete`. Whether it stays when it is let go.
    DELETE_POLICY = "component-operator.cs.sap.com/delete-policy";
    /// On a member: how often it is checked by a dry run, such as `10m`.
    REAPPLY_INTERVAL = "component-operator.cs.sap.com/reapply-interval";
    /// On a member: its wave, from -32768 to 32767. A wave starts when those before it are ready.
    APPLY_ORDER = "component-operator.cs.sap.com/apply-order";
    /// On a member: its wave in pruning and deletion. The lowest goes first.
    DELETE_ORDER = "component-operator.cs.sap.com/delete-order";
    /// On a member: the wave after which it is deleted and counts as completed.
    PURGE_ORDER = "component-operator.cs.sap.com/purge-order";
    /// On a member: [what its status must show](readiness.md#the-general-rule) before it is ready.
    STATUS_HINT = "component-operator.cs.sap.com/status-hint";
    /// On a member: `true` stops the events about it.
    DISABLE_EVENTS = "component-operator.cs.sap.com/disable-events";
    /// On a member: `true` leaves its `${...}` alone.
    DISABLE_SUBSTITUTION = "component-operator.cs.sap.com/disableSubstitution";

    /// On an owner or a member: `repair`, `report` or `ignore`. [What follows an edit by hand](drift.md).
    DRIFT = "tidewright.dev/drift";
    /// On a member: JSON pointers to fields that are set at its creation, and then left to others.
    IGNORE_FIELDS = "tidewright.dev/ignore-fields";
    /// On a member, or on an owner for all: `true` recreates it if an update is refused for an immutable field.
    RECREATE_ON_IMMUTABLE = "tidewright.dev/recreate-on-immutable";
    /// On an owner: a new value has its source and members checked now, without starting a new revision.
    RECONCILE_REQUESTED_AT = "tidewright.dev/reconcile-requested-at";
    /// On a Component: a new value starts a new revision from unchanged inputs.
    RERENDER = "tidewright.dev/rerender";
    /// On a Component: names the cluster whose objects are given up, so that it can move on or be deleted.
    ABANDON_CLUSTER = "tidewright.dev/abandon-cluster";
    /// On a Component: `true` lets a deletion go ahead without its hooks.
    SKIP_DELETE_HOOKS = "tidewright.dev/skip-delete-hooks";
    /// On a Component: `true` has its deletion keep every member. The operator sets it for `--cascade=orphan`.
    ORPHAN_MEMBERS = "tidewright.dev/orphan-members";
    /// On an owner: [asks for a rollback](revisions.md#rolling-back), or lifts one. The operator removes it once it has
    /// stored the answer.
    ROLLBACK = "tidewright.dev/rollback";
    /// On a Component, while `tidewright import` is at work: the number of its first revision, which takes over what
    /// runs.
    TAKES_OVER = "tidewright.dev/takes-over";
    /// On a member: once its wave is reached, nothing is rolled back automatically.
    POINT_OF_NO_RETURN = "tidewright.dev/point-of-no-return";
    /// On a member: `pre-delete` or `post-delete`. It runs when its owner is deleted. A chart's hooks are given it.
    HOOK = "tidewright.dev/hook";
    /// On a member: `true` deletes it when it has failed. A chart's hooks are given it for `hook-failed`.
    DELETE_ON_FAILURE = "tidewright.dev/delete-on-failure";

    /// In a chart: makes an object a [hook](rendering.md#helm-charts).
    HELM_HOOK = "helm.sh/hook";
    /// In a chart: `keep` has the object stay when it is pruned or its owner is deleted.
    HELM_RESOURCE_POLICY = "helm.sh/resource-policy";
}
