//! A release's render, as it is stored if it cannot be repeated, holds secrets, or is needed for a deletion.

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use tidewright_engine::{Conventions, Desired, Manifest, Mask, steady};
use tidewright_owner::blobs::{pack, unpack};
use tidewright_owner::release::{Record, Release};
use tidewright_owner::{Revision, Snapshot};
use tidewright_render::{Rendered, Request};

use super::helm_inputs::HelmInputs;
use crate::source::Source;
use crate::source::lookups::{self, Answers, Lookups};

/// The optional fields are absent from renders that were stored before they were kept.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Kept {
    pub manifests: Vec<Manifest>,
    pub mask: Mask,
    pub answers: Answers,
    #[serde(default)]
    pub rollback_hooks: Vec<Manifest>,
    #[serde(default)]
    pub chart: String,
    pub tests: Option<Vec<Manifest>>,
    pub notes: Option<String>,
    #[serde(default)]
    pub warnings: Vec<String>,
    value_types: Option<String>,
    /// What Helm made it from, if Helm has delivered it whole.
    pub made_from: Option<HelmInputs>,
}

pub enum Keeping {
    Needless,
    AsStored,
    Anew(Vec<u8>),
}

impl Kept {
    pub fn of_helm(rendered: Rendered, made_from: Option<HelmInputs>) -> Self {
        let Rendered { manifests, tests, rollback_hooks, chart, notes, .. } = rendered;
        Self { manifests, tests: Some(tests), rollback_hooks, chart, notes, made_from, ..Self::default() }
    }

    pub fn has_other_types(&self, source: &Source) -> bool {
        self.value_types.as_ref().is_some_and(|types| *types != source.value_types())
    }

    /// The render of the revision with this number. `delivered` is the stored render of that same revision.
    pub async fn current(
        release: &Release,
        (number, conventions): (i64, Option<Conventions>),
        source: &Source,
        mut delivered: Option<Self>,
    ) -> Result<(Self, Keeping)> {
        let lookups = Lookups::new(lookups::reader(&release.target().cluster), release.marks());
        if let Some(kept) = delivered.take() {
            if lookups.would_repeat(&kept.answers).await.map_err(|cause| anyhow!(cause))? {
                return Ok((kept, Keeping::AsStored));
            }
            delivered = Some(kept);
        }
        let request =
            Request { conventions, ..source.request(&release.name, &release.namespace, number, Some(lookups.clone())) };
        let Rendered {
            mut manifests, tests, rollback_hooks, chart, mut notes, mut mask, warnings, mut repeatable, ..
        } = source.render(request.clone()).await?;
        if let Some(delivered) = delivered {
            if manifests != delivered.manifests {
                manifests = steady::merge(&delivered.manifests, &manifests, &source.render(request).await?.manifests);
            }
            mask.absorb(&delivered.mask);
            // The new notes may quote values that were generated just now, and not taken.
            (repeatable, notes) = (false, delivered.notes);
        }
        // The next diff needs the mask, to hide a secret that the cluster holds and the source no longer does.
        let must_keep = !repeatable || !mask.is_empty() || manifests.iter().any(Manifest::is_delete_hook);
        let (answers, value_types) = (lookups.answers(), Some(source.value_types()));
        let kept = Self {
            manifests,
            mask,
            answers,
            rollback_hooks,
            chart,
            tests: Some(tests),
            notes,
            warnings,
            value_types,
            made_from: None,
        };
        let keeping = if must_keep { Keeping::Anew(pack(&kept)?) } else { Keeping::Needless };
        Ok((kept, keeping))
    }

    /// `None` if there is none, or it is missing or damaged.
    pub async fn load(release: &Release, record: &Record) -> Result<Option<Self>> {
        let Some(blob) = &record.render else { return Ok(None) };
        Ok(release.blobs().load(blob).await?.and_then(|packed| unpack(&packed)))
    }
}

/// Of the current revision, if it needed keeping. After a rollback, the stored render is of the revision that was left.
async fn delivered(release: &Release, record: &Record) -> Result<Option<Snapshot>> {
    if let Some(rollback) = record.course.history.last().filter(|entry| entry.rollback_to > 0) {
        return Snapshot::of(rollback, &release.shelf()).await.map(Some).map_err(|cause| anyhow!(cause));
    }
    let kept = Kept::load(release, record).await?;
    ensure!(kept.is_some() || record.render.is_none(), "the stored render is missing or damaged");
    Ok(kept.map(|kept| {
        let mut snapshot = Snapshot::new(kept.manifests, kept.mask);
        snapshot.tests = kept.tests;
        snapshot
    }))
}

/// The last revision, with nothing but its delete hooks.
pub async fn delete_hooks(release: &Release, record: &Record) -> Result<Option<Revision>> {
    let Some(mut kept) = delivered(release, record).await? else { return Ok(None) };
    kept.manifests.retain(Manifest::is_delete_hook);
    let scopes = release.target().cluster.scopes(&kept.manifests).await?;
    let desired = Desired::new(kept.manifests, release.settings(record.policies, record.revision), &scopes)?;
    Ok(Some(Revision::new(record.head().revision, desired, kept.mask)))
}

/// The test hooks of the last revision, unless its render is too old to tell, and the secrets that went into them.
pub async fn tests(release: &Release, record: &Record) -> Result<(Option<Vec<Manifest>>, Mask)> {
    Ok(delivered(release, record).await?.map_or((Some(Vec::new()), Mask::default()), |kept| (kept.tests, kept.mask)))
}
