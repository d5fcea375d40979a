//! What a source means for a release: the next record, and the objects to deliver. `apply` and `diff` share it.

mod kept;

use anyhow::{Result, anyhow};
use tidewright_cluster::preview::{self, Preview, preview};
use tidewright_engine::{
    AdoptionPolicy, DeletePolicy, Desired, DriftPolicy, Goal, Inventory, Settings, UpdatePolicy, parse_policy,
};
use tidewright_owner::Revision;
use tidewright_owner::release::{Policies, Record, Release};

use self::kept::{Keeping, Kept};
pub use self::kept::{delete_hooks, tests};
use crate::source::Source;
use crate::terminal;

/// Takes a policy in every spelling that its annotation takes.
macro_rules! policy {
    ($policy:ty) => {
        |text: &str| parse_policy::<$policy>(text).map(Option::unwrap_or_default)
    };
}

#[derive(clap::Args)]
#[command(next_help_heading = "Policies (an object's annotations override them)")]
#[group(id = "policies")]
pub struct Args {
    /// Which existing objects to take over: never, if-unowned or always
    #[arg(long, value_name = "POLICY", default_value = "if-unowned", value_parser = policy!(AdoptionPolicy))]
    adoption_policy: AdoptionPolicy,
    /// How to change an object: ssa-override, ssa-merge, replace or recreate
    #[arg(long, value_name = "POLICY", default_value = "ssa-override", value_parser = policy!(UpdatePolicy))]
    update_policy: UpdatePolicy,
    /// What becomes of an object that is no longer wanted: delete, orphan, orphan-on-apply or orphan-on-delete.
    /// It stays until it is given again [default: delete]
    #[arg(long, value_name = "POLICY", value_parser = policy!(DeletePolicy))]
    delete_policy: Option<DeletePolicy>,
    /// The answer to changes by others: repair, report or ignore
    #[arg(long, value_name = "POLICY", default_value = "repair", value_parser = policy!(DriftPolicy))]
    drift: DriftPolicy,
    /// Recreate an object that holds no data when one of its immutable fields changes
    #[arg(long)]
    recreate_on_immutable: bool,
    /// Do not create missing namespaces
    #[arg(long)]
    pub no_create_namespaces: bool,
    /// Start a new revision from unchanged inputs: values are generated anew, and upgrade hooks run again
    #[arg(long)]
    rerender: bool,
    /// Run none of a chart's install or upgrade hooks in this revision
    #[arg(long)]
    no_hooks: bool,
    #[command(flatten)]
    health: crate::health_rules::Args,
}

pub struct Proposal {
    /// The stored one, with the policies and source to come.
    pub record: Record,
    pub inventory: Inventory,
    pub revision: Revision,
    pub is_new: bool,
    /// A chart's `NOTES.txt`, masked.
    pub notes: Option<String>,
    /// A render that has to be stored before the revision is delivered.
    pub packed: Option<Vec<u8>>,
}

impl Proposal {
    pub async fn preview(&self, release: &Release) -> Result<Preview> {
        let Revision { id, desired, mask, warnings, .. } = &self.revision;
        let goal = (Goal::Deliver(desired), id.start_after(&self.record.head().revision));
        let mut preview = preview(&release.target(), goal, self.inventory.clone(), mask).await?;
        preview.notes.extend(warnings.iter().cloned());
        Ok(preview)
    }
}

impl Args {
    /// Writes nothing. `record` is the stored one, or the default for a new release.
    pub async fn revise(&self, release: &Release, mut record: Record, source: &Source) -> Result<Proposal> {
        let (cluster, judge) = (release.target().cluster, self.health.judge().await?);
        record.health = judge.spec();
        let (stored, mut inventory) = (Kept::load(release, &record).await?, release.inventory(&record).await?);
        if record.render.is_some() && stored.is_none() {
            terminal::warn("the stored render is missing or damaged, so generated values may change");
        }
        let mut mask = stored.as_ref().map(|kept| kept.mask.clone()).unwrap_or_default();
        let is_forced = self.rerender || stored.as_ref().is_some_and(|it| it.has_other_types(source));
        let id = record.head().revision.followed_by(&source.digest, is_forced);
        let is_new = id.number != record.revision;
        let (kept, keeping) = Kept::current(release, id.number, source, stored.filter(|_| !is_new)).await?;
        mask.absorb(&kept.mask);
        source.refuse_empty(kept.manifests.len())?;
        // A forgotten flag must not take back a wish to keep.
        let delete = self.delete_policy.unwrap_or(record.policies.delete);
        record.policies =
            Policies { adoption: self.adoption_policy, update: self.update_policy, delete, drift: self.drift };
        // Or the next apply of the same inputs would run them, long after their time.
        record.skips_hooks = self.no_hooks || (record.skips_hooks && !is_new);
        if !is_new {
            inventory.retry_failed_hooks();
        }
        record.source.clone_from(&source.label);
        let settings = Settings {
            recreate_on_immutable: self.recreate_on_immutable,
            create_namespaces: !self.no_create_namespaces,
            allow_empty: true,
            judge,
            is_upgrade: id.number > 1,
            skips_hooks: record.skips_hooks,
            ..release.settings(record.policies, id.number)
        };
        let scopes = cluster.scopes(&kept.manifests).await?;
        let desired =
            Desired::new(kept.manifests, settings, &scopes).map_err(|error| anyhow!(mask.apply(&error.to_string())));
        let desired = source.explain(desired)?;
        source.refuse_empty(desired.members.len())?;
        let notes = kept.notes.map(|notes| preview::mask_with_secrets_of(&desired, &mask).apply(&notes));
        let (render, packed) = match keeping {
            Keeping::Needless => (None, None),
            Keeping::AsStored => (record.render.clone(), None),
            Keeping::Anew(packed) => (None, Some(packed)),
        };
        let revision = Revision { warnings: kept.warnings, render, ..Revision::new(id, desired, mask) };
        Ok(Proposal { record, inventory, revision, is_new, notes, packed })
    }
}
