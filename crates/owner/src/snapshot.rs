//! All that the history keeps of one revision, and the way from there back to a revision.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tidewright_api::HistoryEntry;
use tidewright_cluster::Cluster;
use tidewright_engine::lifecycle::RevisionId;
use tidewright_engine::{Desired, InputError, Manifest, Mask, Scopes, Settings};

use crate::blobs::pack;
use crate::revision::Revision;
use crate::shelf::{LARGEST, Shelf};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Snapshot {
    pub manifests: Vec<Manifest>,
    pub rollback_hooks: Vec<Manifest>,
    /// Absent if the render is from before they were kept.
    pub tests: Option<Vec<Manifest>>,
    pub values: Value,
    pub mask: Mask,
    frame: Frame,
}

/// Those of the owner's settings that were part of the manifests.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Frame {
    namespace: String,
    revision_digest: String,
    is_upgrade: bool,
    skips_hooks: bool,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    anchor: Option<Value>,
    /// The snapshot's digest is public, and would let anyone test guesses at a password.
    salt: [u64; 2],
}

/// What a stored revision is taken out for.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// It is the current revision, and was no rollback.
    Repair,
    Rollback {
        spares_data: bool,
    },
}

impl Snapshot {
    pub fn new(manifests: Vec<Manifest>, mask: Mask) -> Self {
        Self { manifests, mask, ..Self::default() }
    }

    pub async fn of(entry: &HistoryEntry, shelf: &Shelf) -> Result<Self, String> {
        let number = entry.revision;
        let content = entry.content.as_ref().ok_or(format!("the manifests of revision {number} were not stored"))?;
        shelf.get(content).await.map_err(|cause| format!("cannot read revision {number}: {cause}"))
    }

    /// Checks the objects. The error is masked.
    pub fn seal(mut self, id: RevisionId, settings: Settings, scopes: &Scopes) -> Result<Revision, InputError> {
        self.frame = Frame {
            namespace: settings.default_namespace.clone(),
            revision_digest: settings.revision_digest.clone(),
            is_upgrade: settings.is_upgrade,
            skips_hooks: settings.skips_hooks,
            labels: settings.marks.labels.clone(),
            annotations: settings.marks.annotations.clone(),
            anchor: settings.marks.link.as_ref().and_then(|link| link.anchor.clone()),
            salt: [0, 1].map(|it| RandomState::new().hash_one(it)),
        };
        let packed = pack(&self).ok().filter(|packed| packed.len() <= LARGEST);
        let mut revision = self.check(id, settings, scopes)?;
        revision.warnings.extend(packed.is_none().then(|| {
            format!("the history does not keep the manifests, which are over {} MiB when compressed", LARGEST >> 20)
        }));
        *revision.unshelved.get_mut() = packed.map(Into::into);
        Ok(revision)
    }

    fn check(self, id: RevisionId, settings: Settings, scopes: &Scopes) -> Result<Revision, InputError> {
        let hide = |error: InputError| InputError {
            origin: self.mask.apply(&error.origin),
            cause: self.mask.apply(&error.cause),
            ..error
        };
        let desired = Desired::new(self.manifests, settings, scopes).map_err(hide)?;
        Ok(Revision::new(id, desired, self.mask))
    }

    /// What a rollback to it delivers.
    pub fn into_rollback(mut self) -> Self {
        self.manifests.retain(|manifest| !manifest.is_revision_hook());
        self.manifests.append(&mut self.rollback_hooks);
        self
    }

    /// The revision `id`, with the manifests that were stored for `entry`. `settings` are the owner's of today.
    pub async fn revive(
        mut self,
        (entry, purpose): (&HistoryEntry, Use),
        id: RevisionId,
        mut settings: Settings,
        cluster: &Cluster,
    ) -> Result<Revision, String> {
        let frame = std::mem::take(&mut self.frame);
        (settings.default_namespace, settings.revision_digest) = (frame.namespace, frame.revision_digest);
        (settings.is_upgrade, settings.skips_hooks, settings.allow_empty) = (frame.is_upgrade, frame.skips_hooks, true);
        (settings.marks.labels, settings.marks.annotations) = (frame.labels, frame.annotations);
        settings.marks.link.iter_mut().for_each(|link| link.anchor.clone_from(&frame.anchor));
        if let Use::Rollback { spares_data } = purpose {
            self = self.into_rollback();
            // A hook's record has room for the first 16 characters only.
            settings.revision_digest = format!("{}<{}", id.number, settings.revision_digest);
            (settings.is_upgrade, settings.skips_hooks, settings.spares_data) = (true, false, spares_data);
        }
        let scopes = cluster.scopes(&self.manifests).await.map_err(|error| self.mask.apply(&error.message))?;
        let mut revision = self.check(id, settings, &scopes).map_err(|error| error.to_string())?;
        revision.memory = tidewright_budget::keep(revision.desired.size()).map_err(|refusal| refusal.to_string())?;
        let HistoryEntry { source_revision, source_digest, chart, inputs, content, .. } = entry.clone();
        let rollback_to = if purpose == Use::Repair { 0 } else { entry.revision };
        *revision.origin = HistoryEntry {
            source_revision,
            source_digest,
            chart,
            inputs,
            content,
            rollback_to,
            ..*revision.origin.clone()
        };
        Ok(revision)
    }
}
