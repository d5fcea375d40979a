use std::sync::Arc;

use crate::storage::Migration;
use crate::{Census, Claim, Live, Member, ObjectKey};

/// Why an existing object is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    /// Its manifest changed.
    Update,
    /// It is not ours yet.
    Adopt,
    /// Someone changed a field of ours.
    Repair,
    /// It changed in a way that may or may not concern us. Written only if a dry run shows a difference.
    Check,
    /// Its reapply interval has passed. Written only if a dry run shows a difference.
    Reapply,
}

impl Why {
    pub fn is_drift(self) -> bool {
        matches!(self, Self::Repair | Self::Check | Self::Reapply)
    }
}

/// One thing to ask of the cluster. A step that changes an existing object carries the state it was planned for, and
/// the server refuses it if that no longer holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Read {
        key: ObjectKey,
        version: Arc<str>,
    },
    Count(Census),
    FindOwner(Claim),
    /// Asks whether the storage class of this name binds late.
    ReadClass(Arc<str>),
    /// Creates a Namespace that the set uses and does not declare, unless it exists. It does not become a member.
    EnsureNamespace(ObjectKey),
    /// Fails if the object exists.
    Create {
        member: Arc<Member>,
        repairs: bool,
    },
    /// Changes an object in place. With `report_only`, stops after the dry run.
    Write {
        member: Arc<Member>,
        live: Arc<Live>,
        why: Why,
        report_only: bool,
    },
    /// Makes an object ours without touching its content.
    Mark {
        member: Arc<Member>,
        live: Arc<Live>,
    },
    /// Takes one step in moving a CRD's instances out of a stored version that its manifest drops.
    Migrate {
        member: Arc<Member>,
        live: Arc<Live>,
        so_far: Option<Migration>,
    },
    /// Deletes an object so that it can be created anew, provided that the server would accept the new one.
    Recreate {
        member: Arc<Member>,
        live: Arc<Live>,
    },
    Delete {
        key: ObjectKey,
        version: Arc<str>,
        live: Arc<Live>,
    },
    /// Removes our finalizer from a CRD or APIService that is terminating.
    Unblock {
        key: ObjectKey,
        version: Arc<str>,
        live: Arc<Live>,
    },
    /// Lets go of an object that stays. `live` is absent when there are no marks to remove.
    Release {
        key: ObjectKey,
        version: Arc<str>,
        live: Option<Arc<Live>>,
        /// Why it stays, if not by its policy.
        reason: Option<String>,
    },
}

impl Step {
    pub fn key(&self) -> Option<&ObjectKey> {
        match self {
            Self::Count(_) | Self::FindOwner(_) | Self::ReadClass(_) => None,
            Self::Read { key, .. }
            | Self::EnsureNamespace(key)
            | Self::Delete { key, .. }
            | Self::Unblock { key, .. }
            | Self::Release { key, .. } => Some(key),
            Self::Create { member, .. }
            | Self::Write { member, .. }
            | Self::Mark { member, .. }
            | Self::Migrate { member, .. }
            | Self::Recreate { member, .. } => Some(&member.key),
        }
    }

    pub fn only_reads(&self) -> bool {
        matches!(self, Self::Read { .. } | Self::Count(_) | Self::FindOwner(_) | Self::ReadClass(_))
    }
}
