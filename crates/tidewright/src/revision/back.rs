//! An earlier revision of a release, proposed as its next.

use anyhow::{Result, anyhow};
use tidewright_api::{HistoryEntry, RevisionOutcome};
use tidewright_engine::lifecycle::RevisionId;
use tidewright_engine::{Judge, Rules, Settings};
use tidewright_owner::release::{Record, Release};
use tidewright_owner::{Revision, Snapshot, Use, history};

use super::proposal::Proposal;

/// Writes nothing. `to` is one of the record's history.
pub async fn going_back(
    release: &Release,
    mut record: Record,
    to: &HistoryEntry,
    spares_data: bool,
) -> Result<Proposal> {
    let (current, shelf) = (record.course.history.last(), release.shelf());
    let is_new = !current.is_some_and(|it| it.rollback_to == to.revision && it.outcome != RevisionOutcome::Succeeded);
    let id = RevisionId::of_rollback(record.revision + i64::from(is_new), to.revision);
    let own = Rules::compile(&record.health.health_check_exprs, "--health-rules").unwrap_or_default();
    let judge = Judge { mode: record.health.readiness, own, ..Judge::default() };
    let settings = Settings { judge, ..release.settings(record.policies, id.number) };
    let revived = async {
        Snapshot::of(to, &shelf)
            .await?
            .revive((to, Use::Rollback { spares_data }), id, settings, &release.target().cluster)
            .await
    };
    let mut revision = revived.await.map_err(|cause| anyhow!(cause))?;
    if let Some(current) = current
        && let Ok(left) = Snapshot::of(current, &shelf).await
    {
        revision.mask.absorb(&left.mask);
    }
    revision.render.clone_from(&record.render);
    warn_of_no_return(&mut revision, &record.course.history);
    let mut inventory = release.inventory(&record).await?;
    if !is_new {
        inventory.retry_failed_hooks();
    }
    (record.source, record.skips_hooks) = (to.source_revision.clone(), false);
    let (notes, packed, basis, has_secret_values, after_import) = Default::default();
    Ok(Proposal { record, inventory, revision, is_new, notes, packed, basis, has_secret_values, after_import })
}

pub fn warn_of_no_return(rollback: &mut Revision, all: &[HistoryEntry]) {
    let crossed = history::points_of_no_return_since(all, rollback.origin.rollback_to);
    rollback.warnings.extend(crossed.map(|revision| format!("revision {revision} has passed its point of no return")));
}
