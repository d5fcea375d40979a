//! What a source means for a release: the next record, and the objects to deliver. `apply` and `diff` share it.

mod kept;

use anyhow::{Result, anyhow};
use tidewright_cluster::preview::{self, Preview, preview};
use tidewright_cluster::release::{Policies, Record, Release};
use tidewright_engine::{
    AdoptionPolicy, DeletePolicy, Desired, DriftPolicy, Goal, Mask, Settings, UpdatePolicy, parse_policy,
};

use self::kept::Kept;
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
}

pub struct Revision {
    pub record: Record,
    pub desired: Desired,
    pub mask: Mask,
    pub is_new: bool,
    /// A chart's `NOTES.txt`, masked.
    pub notes: Option<String>,
    /// Of the render.
    pub warnings: Vec<String>,
    /// The bytes to store for `record.render`, unless they are stored already.
    pub render: Option<Vec<u8>>,
}

impl Revision {
    pub async fn preview(&self, release: &Release) -> Result<Preview> {
        let mut inventory = self.record.to_inventory();
        if self.is_new {
            inventory.retry_failed_runs();
        }
        let mut preview = preview(&release.target(), Goal::Deliver(&self.desired), inventory, &self.mask).await?;
        preview.notes.extend(self.warnings.iter().cloned());
        Ok(preview)
    }
}

impl Args {
    /// Writes nothing. `record` is the stored one, or the default for a new release.
    pub async fn revise(&self, release: &Release, mut record: Record, source: &Source) -> Result<Revision> {
        let cluster = release.target().cluster;
        let stored = match &record.render {
            Some(name) => release.read_render::<Kept>(name).await?,
            None => None,
        };
        if record.render.is_some() && stored.is_none() {
            terminal::warn("the stored render is missing or damaged, so generated values may change");
        }
        let mut mask = stored.as_ref().map(|kept| kept.mask.clone()).unwrap_or_default();
        let is_new = self.rerender
            || record.inputs != source.digest
            || stored.as_ref().is_some_and(|it| it.has_other_types(source));
        record.revision += i64::from(is_new);
        let (kept, render) = Kept::current(release, &mut record, source, stored.filter(|_| !is_new)).await?;
        mask.absorb(&kept.mask);
        source.refuse_empty(kept.manifests.len())?;
        // A forgotten flag must not take back a wish to keep.
        let delete = self.delete_policy.unwrap_or(record.policies.delete);
        record.policies =
            Policies { adoption: self.adoption_policy, update: self.update_policy, delete, drift: self.drift };
        // Or the next apply of the same inputs would run them, long after their time.
        record.skips_hooks = self.no_hooks || (record.skips_hooks && !is_new);
        if !is_new {
            let mut inventory = record.to_inventory();
            inventory.retry_failed_hooks();
            record.inventory = inventory.iter().cloned().collect();
        }
        (record.inputs, record.source) = (source.digest.clone(), source.label.clone());
        let settings = Settings {
            recreate_on_immutable: self.recreate_on_immutable,
            create_namespaces: !self.no_create_namespaces,
            allow_empty: true,
            is_upgrade: record.revision > 1,
            skips_hooks: record.skips_hooks,
            ..settings_of(release, &record)
        };
        let scopes = cluster.scopes(&kept.manifests).await?;
        let desired =
            Desired::new(kept.manifests, settings, &scopes).map_err(|error| anyhow!(mask.apply(&error.to_string())));
        let desired = source.explain(desired)?;
        source.refuse_empty(desired.members.len())?;
        let notes = kept.notes.map(|notes| preview::mask_with_secrets_of(&desired, &mask).apply(&notes));
        Ok(Revision { record, desired, mask, is_new, notes, warnings: kept.warnings, render })
    }
}

/// The digest of the inputs stays in the record: on a member it would let anyone test guesses at a password.
pub fn settings_of(release: &Release, record: &Record) -> Settings {
    Settings { revision_digest: record.revision.to_string(), ..release.settings(record.policies) }
}
