//! Takes a release over from Helm, for `import` and `apply`.

use anyhow::{Result, bail};
use tidewright_owner::release::{End, Lock, Release};

use crate::delivering::{self, Manner};
use crate::import::helm_release::Takeover;
use crate::revision::{self, Past, Proposal};
use crate::session::Session;
use crate::source::Source;

/// The next revision of a release, also of one that is still Helm's.
pub async fn revise(policies: &revision::Args, release: &Release, source: &Source) -> Result<Proposal> {
    let record = release.read().await?;
    let Some(takeover) = Takeover::if_due(release, record.as_ref()).await? else {
        return policies.revise(release, Past::of(release, record.unwrap_or_default()).await?, source).await;
    };
    // Drift is no obstacle: an apply repairs it in any case.
    if let Some(obstacle) = takeover.proof.obstacle(true) {
        bail!("Helm's release of this name cannot be imported: {obstacle}");
    }
    let mut proposal = policies.revise(release, takeover.past(), source).await?;
    takeover.foresee(&mut proposal);
    Ok(proposal)
}

pub async fn take_over(
    session: &mut Session<'_>,
    (release, lock): (&Release, &Lock),
    takeover: Takeover,
) -> Result<()> {
    let proposal = session.interruptibly(takeover.disarm(release, lock)).await?;
    let delivered = delivering::deliver(session, (release, lock), proposal, Manner::default()).await?;
    let inventory = release.inventory(&release.read().await?.unwrap_or_default()).await?;
    // What was not ready under Helm need not become so to be imported.
    let is_taken = !inventory.is_empty() && inventory.iter().all(|entry| entry.is_delivered());
    if !is_taken && !matches!(delivered.end, End::Settled(_)) {
        return delivered.conclude(session, release);
    }
    session.evidence.clear();
    Ok(lock.guard(release.end_import()).await?)
}
