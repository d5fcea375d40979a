//! As much of an owner as the fleet shows.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tidewright_engine::Phase;
use tidewright_owner::OwnerView;
use tidewright_owner::fields::{dependencies_of, has_reported_drift};

use crate::console::route::Address;

/// The most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Failed,
    Approval,
    Progressing,
    Waiting,
    Drifted,
    Suspended,
    Ready,
}

impl Standing {
    pub const ALL: [Self; 7] =
        [Self::Failed, Self::Approval, Self::Progressing, Self::Waiting, Self::Drifted, Self::Suspended, Self::Ready];

    pub fn of(owner: &OwnerView) -> Self {
        match owner.state {
            _ if owner.suspended => Self::Suspended,
            "Error" => Self::Failed,
            _ if owner.course.pending_plan.is_some() => Self::Approval,
            "Processing" | "Deleting" => Self::Progressing,
            "Ready" if has_reported_drift(&owner.object) => Self::Drifted,
            "Ready" => Self::Ready,
            _ => Self::Waiting,
        }
    }

    /// In a URL.
    pub fn word(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Approval => "approval",
            Self::Progressing => "progressing",
            Self::Waiting => "waiting",
            Self::Drifted => "drifted",
            Self::Suspended => "suspended",
            Self::Ready => "ready",
        }
    }
}

pub struct Card {
    pub address: Address,
    pub standing: Standing,
    pub is_deleting: bool,
    pub message: String,
    pub source: String,
    pub revision: Option<i64>,
    pub is_rolled_back: bool,
    pub objects: usize,
    pub unready: usize,
    /// For each wave in order, whether it is done. Empty for a large owner.
    pub waves: Vec<bool>,
    pub updated_at: Option<Timestamp>,
    pub dependencies: Vec<Address>,
    pub resource_version: String,
}

impl Card {
    pub fn of(owner: OwnerView, resource_version: String) -> Self {
        let mut waves = BTreeMap::new();
        for entry in owner.listing.entries.iter().filter(|entry| entry.is_wanted()) {
            *waves.entry(entry.apply_order).or_insert(true) &= matches!(entry.phase, Phase::Ready | Phase::Completed);
        }
        let ((objects, unready), last) = (owner.listing.counts(), owner.course.history.last());
        Self {
            address: Address::of(owner.kind, &owner.name),
            standing: Standing::of(&owner),
            is_deleting: owner.state == "Deleting",
            revision: last.map(|last| last.revision),
            is_rolled_back: owner.course.rollback.is_some() || last.is_some_and(|last| last.rollback_to > 0),
            objects,
            unready,
            waves: waves.into_values().collect(),
            updated_at: owner.updated_at,
            dependencies: dependencies_of(&owner.object).map(|key| Address::of_component(&key)).collect(),
            message: owner.message,
            source: owner.source,
            resource_version,
        }
    }
}
