//! What is stored of one member.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    AdoptionPolicy, DeletePolicy, Live, ManagedType, Member, ObjectKey, Readiness, ReconcilePolicy, UpdatePolicy,
};

/// How far an object has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    ScheduledForApplication,
    Creating,
    Updating,
    Ready,
    ScheduledForCompletion,
    Completing,
    Completed,
    ScheduledForDeletion,
    Deleting,
}

/// One object that the owner manages, or is about to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    #[serde(flatten)]
    pub key: ObjectKey,
    /// API version of the manifest.
    pub version: Arc<str>,
    /// The adoption policy in force.
    #[schemars(with = "String")]
    pub adoption_policy: AdoptionPolicy,
    /// The reconcile policy in force.
    #[schemars(with = "String")]
    pub reconcile_policy: ReconcilePolicy,
    /// The update policy in force.
    #[schemars(with = "String")]
    pub update_policy: UpdatePolicy,
    /// The delete policy in force.
    #[schemars(with = "String")]
    pub delete_policy: DeletePolicy,
    /// The wave in which the object is applied.
    #[schemars(with = "i64")]
    pub apply_order: i16,
    /// The wave in which the object is deleted.
    #[schemars(with = "i64")]
    pub delete_order: i16,
    /// The types that this CRD or APIService provides.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub managed_types: Vec<ManagedType>,
    /// Digest of the wanted manifest; empty once the object is no longer wanted.
    pub digest: Arc<str>,
    /// Set when `digest` was computed by another operator: our own digest of the same manifest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_as: Option<Arc<str>>,
    /// How far the object has come.
    #[serde(default)]
    #[schemars(with = "Option<String>", !default)]
    pub phase: Phase,
    /// Readiness, as last seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub status: Option<Readiness>,
    /// When the object was last written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub last_applied_at: Option<Timestamp>,
    /// UID of the object that was last seen in sync.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uid: Option<Arc<str>>,
    /// Hash of the fields that the owner managed at that time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Arc<str>>,
    /// Generation of the object at that time, or its resource version if it has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub applied_version: Option<Arc<str>>,
    /// The Namespace was adopted, or objects were left in it, so it may hold what is not the owner's to delete.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    /// The Job or Pod has run for this digest, and is not run again when it disappears.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub finished: bool,
    /// Of a chart's hook: a hash of its manifest, and the revision that last scheduled it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hook: Option<Arc<str>>,
    /// Whether the object comes from a chart's `crds/`. A CRD without it was recorded before that was told apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_crds_folder: Option<bool>,
    /// The plan that was last approved deletes or recreates the object.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_destroyed: bool,
}

impl Entry {
    pub fn new(member: &Member) -> Self {
        let mut entry = Self::found(member.key.clone(), member.version.clone());
        entry.follow(member);
        entry
    }

    /// An entry for a member that was found in the cluster. It is pruned unless a manifest asks for it.
    pub fn found(key: ObjectKey, version: Arc<str>) -> Self {
        Self {
            key,
            version,
            adoption_policy: AdoptionPolicy::default(),
            reconcile_policy: ReconcilePolicy::default(),
            update_policy: UpdatePolicy::default(),
            delete_policy: DeletePolicy::default(),
            apply_order: 0,
            delete_order: 0,
            managed_types: Vec::new(),
            digest: Arc::default(),
            same_as: None,
            phase: Phase::ScheduledForDeletion,
            status: None,
            last_applied_at: None,
            uid: None,
            fingerprint: None,
            applied_version: None,
            shared: false,
            finished: false,
            hook: None,
            in_crds_folder: None,
            may_be_destroyed: false,
        }
    }

    /// As [`Self::found`], with what the object itself says of its deletion. A CRD or APIService must be whole.
    pub fn found_as(key: ObjectKey, version: Arc<str>, object: &serde_json::Value) -> Self {
        let annotation = |name: &str| object["metadata"]["annotations"][name].as_str().unwrap_or_default();
        // A policy that cannot be read may have been meant to keep the object.
        let policy = crate::parse_policy(annotation(crate::annotations::DELETE_POLICY));
        Self {
            delete_policy: policy.map_or(DeletePolicy::Orphan, Option::unwrap_or_default),
            delete_order: annotation(crate::annotations::DELETE_ORDER).trim().parse().unwrap_or(0),
            managed_types: crate::desired::provided_types(&key, object),
            // Nothing tells who created it.
            shared: key.is_namespace(),
            ..Self::found(key, version)
        }
    }

    /// Takes on the manifest's settings, and starts over if the manifest changed.
    pub(crate) fn follow(&mut self, member: &Member) {
        self.version = member.version.clone();
        self.adoption_policy = member.adoption;
        self.reconcile_policy = member.reconcile;
        self.update_policy = member.update;
        self.delete_policy = member.delete;
        self.apply_order = member.apply_order;
        self.delete_order = member.delete_order;
        self.managed_types.clone_from(&member.managed_types);
        if self.digest != member.digest {
            self.digest = member.digest.clone();
            self.same_as = None;
            self.start_over();
        }
        // An install hook has one digest in all revisions, so only this tells which of them started it.
        if !(member.is_install_hook() && self.is_delivered()) {
            self.hook = member.hook.as_ref().map(|hook| hook.run.clone());
        }
        self.in_crds_folder = (member.key.is_crd() || member.is_in_crds_folder()).then(|| member.is_in_crds_folder());
    }

    pub(crate) fn start_over(&mut self) {
        self.finished = false;
        self.enter(Phase::ScheduledForApplication, Some(Readiness::InProgress));
    }

    pub(crate) fn enter(&mut self, phase: Phase, status: Option<Readiness>) {
        self.phase = phase;
        self.status = status;
    }

    pub(crate) fn schedule_deletion(&mut self) {
        if self.phase != Phase::Deleting {
            self.enter(Phase::ScheduledForDeletion, Some(Readiness::Terminating));
        }
        self.digest = Arc::default();
    }

    /// Remembers `live` as the state that later changes are measured against.
    pub(crate) fn baseline(&mut self, live: &Live) {
        self.uid = Some(live.uid.clone());
        self.fingerprint = Some(live.fingerprint.clone());
        self.applied_version = Some(live.version.clone());
    }

    pub fn is_wanted(&self) -> bool {
        !self.digest.is_empty()
    }

    /// Whether the manifest with this digest has reached the cluster.
    pub fn is_delivered(&self) -> bool {
        matches!(self.phase, Phase::Creating | Phase::Updating | Phase::Ready)
    }

    pub fn is_purged(&self) -> bool {
        matches!(self.phase, Phase::ScheduledForCompletion | Phase::Completing | Phase::Completed)
    }

    /// A chart replaces and removes its hooks all the time, so that needs nobody's approval.
    pub fn is_expendable(&self) -> bool {
        self.hook.is_some() && !self.key.holds_data() && !self.key.is_container()
    }

    /// Whether it is a Job or Pod that has succeeded, or anything that was purged.
    pub fn has_run(&self) -> bool {
        self.is_purged() || (self.finished && self.status == Some(Readiness::Current))
    }

    /// Whether it is a Job or Pod that failed, or whose outcome was never seen.
    pub(crate) fn has_run_in_vain(&self) -> bool {
        self.finished && self.is_delivered() && self.status != Some(Readiness::Current)
    }

    /// Whether the hook `member` was scheduled with another manifest. Unknown if that is not recorded.
    pub fn had_other_manifest(&self, member: &Member) -> Option<bool> {
        Some(self.hook.as_ref()?.split('@').next() != member.hook.as_ref()?.run.split('@').next())
    }

    /// Whether the revision of the hook `member` is the one that last scheduled it.
    pub(crate) fn is_scheduled_by(&self, member: &Member) -> bool {
        member.hook.as_ref().is_some_and(|hook| self.hook.as_ref() == Some(&hook.run))
    }

    /// Whether a restart from `stored` could leak this object, destroy it, or run it twice.
    pub(crate) fn is_unsafe_to_lose(&self, stored: &Self) -> bool {
        self.digest != stored.digest
            || self.same_as != stored.same_as
            || self.delete_policy != stored.delete_policy
            || self.delete_order != stored.delete_order
            || self.shared != stored.shared
            || self.hook.is_some() != stored.hook.is_some()
            || self.in_crds_folder != stored.in_crds_folder
            || self.may_be_destroyed != stored.may_be_destroyed
            || self.finished != stored.finished
            || self.is_purged() != stored.is_purged()
            || (self.key.runs_to_completion()
                && (self.uid != stored.uid || self.is_delivered() != stored.is_delivered()))
    }
}
