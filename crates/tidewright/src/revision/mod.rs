//! What a source means for a release: the next record, and the objects to deliver. `apply` and `diff` share it.

mod back;
mod helm_inputs;
mod kept;
mod past;
mod proposal;
pub mod saved;

use anyhow::{Result, anyhow};
use serde_json::json;
use tidewright_cluster::preview::{self, stored};
use tidewright_engine::{AdoptionPolicy, Conventions, DeletePolicy, DriftPolicy, Settings, UpdatePolicy, parse_policy};
use tidewright_owner::Snapshot;
use tidewright_owner::release::{Policies, Release};

pub use self::back::{going_back, warn_of_no_return};
pub use self::helm_inputs::HelmInputs;
use self::kept::Keeping;
pub use self::kept::{Kept, delete_hooks, tests};
pub use self::past::{HELMS_INPUTS, Past};
pub use self::proposal::Proposal;
use crate::source::Source;
use crate::terminal;

/// Those of `apply` and `diff` that say what a release is to be.
pub const FLAGS: &[&str] = &[
    "set",
    "set_string",
    "set_json",
    "set_file",
    "set_literal",
    "skip_crds",
    "path",
    "template",
    "no_template",
    "decryption_key",
    "allow_empty",
    "resource",
    "reference",
    "verify",
    "keyring",
    "trusted_root",
    "git_ref",
    "chart_version",
    "repo",
    "plain_http",
    "ca_file",
    "adoption_policy",
    "update_policy",
    "delete_policy",
    "drift",
    "recreate_on_immutable",
    "no_create_namespaces",
    "rerender",
    "no_hooks",
    "history_max",
    "readiness",
    "health_rules",
];

/// Takes a policy in every spelling that its annotation takes.
macro_rules! policy {
    ($policy:ty) => {
        |text: &str| parse_policy::<$policy>(text).map(Option::unwrap_or_default)
    };
}

#[derive(clap::Args, Default, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "kebab-case")]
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
    /// How many revisions to keep; with 0 no manifests are stored. It stays until it is given again [default: 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=i64::from(tidewright_api::LONGEST_HISTORY)))]
    history_max: Option<u16>,
    #[command(flatten)]
    health: crate::health_rules::Args,
}

impl Args {
    /// Writes nothing.
    pub async fn revise(&self, release: &Release, past: Past, source: &Source) -> Result<Proposal> {
        let Past { mut record, render: stored, mut inventory } = past;
        let (cluster, judge) = (release.target().cluster, self.health.judge().await?);
        record.health = judge.spec();
        if record.render.is_some() && stored.is_none() {
            terminal::warn("the stored render is missing or damaged, so generated values may change");
        }
        let mut mask = stored.as_ref().map(|kept| kept.mask.clone()).unwrap_or_default();
        // The objects may hold values of the revision that a rollback has brought back.
        if let Some(rollback) = record.course.history.last().filter(|entry| entry.rollback_to > 0)
            && let Ok(snapshot) = Snapshot::of(rollback, &release.shelf()).await
        {
            mask.absorb(&snapshot.mask);
        }
        let is_forced = self.rerender || stored.as_ref().is_some_and(|it| it.has_other_types(source));
        let mut id = record.head().revision.followed_by(&source.digest, is_forced);
        if let Some(Kept { made_from: Some(inputs), chart, manifests, .. }) = &stored
            && record.inputs == HELMS_INPUTS
            && !is_forced
            && inputs.are_those_of(source, release, record.revision, (chart, manifests)).await?
        {
            id.number = record.revision;
        }
        let is_new = id.number != record.revision;
        let (kept, keeping) = Kept::current(
            release,
            (id.number, record.is_from_helm.then_some(Conventions::Helm)),
            source,
            stored.filter(|_| !is_new),
        )
        .await?;
        mask.absorb(&kept.mask);
        source.refuse_empty(kept.manifests.len())?;
        // A forgotten flag must not take back a wish to keep.
        let delete = self.delete_policy.unwrap_or(record.policies.delete);
        let Self { adoption_policy: adoption, update_policy: update, drift, recreate_on_immutable, .. } = *self;
        record.policies = Policies { adoption, update, delete, drift, recreate_on_immutable };
        record.history_limit = self.history_max.or(record.history_limit);
        // Or the next apply of the same inputs would run them, long after their time.
        record.skips_hooks = self.no_hooks || (record.skips_hooks && !is_new);
        if !is_new {
            inventory.retry_failed_hooks();
        }
        record.source.clone_from(&source.label);
        let settings = Settings {
            create_namespaces: !self.no_create_namespaces,
            allow_empty: true,
            judge,
            is_upgrade: id.number > 1,
            skips_hooks: record.skips_hooks,
            ..release.settings(record.policies, id.number)
        };
        let scopes = cluster.scopes(&kept.manifests).await?;
        let mut masked = source.values().clone();
        stored::mask_values(&mut masked, &kept.manifests, &mask);
        let mut snapshot = Snapshot::new(kept.manifests, mask);
        (snapshot.rollback_hooks, snapshot.tests, snapshot.values) =
            (kept.rollback_hooks, kept.tests, source.values().clone());
        let mut revision = source.explain(snapshot.seal(id, settings, &scopes).map_err(|error| anyhow!(error)))?;
        source.refuse_empty(revision.desired.members.len())?;
        revision.warnings.extend(kept.warnings);
        let origin = &mut revision.origin;
        (origin.source_revision, origin.source_digest, origin.chart) =
            (source.label.clone(), source.content_digest.clone(), kept.chart);
        // Nothing holds a release back, and the same inputs may be rendered anew.
        origin.inputs = format!("revision-{}", revision.id.number);
        let notes =
            kept.notes.map(|notes| preview::mask_with_secrets_of(&revision.desired, &revision.mask).apply(&notes));
        let basis = match keeping {
            Keeping::Needless => revision.origin.objects.clone(),
            _ => json!([kept.answers, Vec::from_iter(revision.desired.members.iter().map(|it| &it.key))]).to_string(),
        };
        let mut packed = None;
        match keeping {
            Keeping::Needless => {}
            Keeping::AsStored => revision.render.clone_from(&record.render),
            Keeping::Anew(render) => packed = Some(render),
        }
        Ok(Proposal {
            record,
            inventory,
            revision,
            is_new,
            notes,
            packed,
            basis,
            after_import: Vec::new(),
            has_secret_values: masked != *source.values(),
        })
    }
}
