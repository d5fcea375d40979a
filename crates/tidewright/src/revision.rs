//! What a source means for a release: the next record, and the objects to deliver. `apply` and `diff` share it.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use tidewright_cluster::preview::{self, Preview, preview};
use tidewright_cluster::release::{KeptRender, Policies, Record, Release};
use tidewright_engine::{
    AdoptionPolicy, DeletePolicy, Desired, DriftPolicy, Goal, Manifest, Mask, Settings, UpdatePolicy, annotations,
    parse_policy, steady,
};
use tidewright_render::{Rendered, Renderer};

use crate::source::Source;
use crate::source::lookups::{self, Answers, Lookups};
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

/// A render that cannot be repeated, that holds secrets, or that a deletion needs.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Kept {
    manifests: Vec<Manifest>,
    /// A chart's test hooks. Absent from a render that was stored before they were kept.
    tests: Option<Vec<Manifest>>,
    notes: Option<String>,
    mask: Mask,
    answers: Answers,
}

pub struct Revision {
    pub record: Record,
    pub desired: Desired,
    pub mask: Mask,
    pub is_new: bool,
    /// A chart's `NOTES.txt`, masked.
    pub notes: Option<String>,
    /// The bytes to store for `record.render`, unless they are stored already.
    pub render: Option<Vec<u8>>,
}

impl Revision {
    pub async fn preview(&self, release: &Release) -> Result<Preview> {
        let mut inventory = self.record.to_inventory();
        if self.is_new {
            inventory.retry_failed_runs();
        }
        Ok(preview(&release.target(), Goal::Deliver(&self.desired), inventory, &self.mask).await?)
    }
}

fn is_delete_hook(manifest: &Manifest) -> bool {
    manifest.body["metadata"]["annotations"][annotations::HOOK].as_str().is_some_and(|hooks| !hooks.trim().is_empty())
}

impl Args {
    /// Writes nothing. `record` is the stored one, or the default for a new release.
    pub async fn revise(&self, release: &Release, mut record: Record, source: &Source) -> Result<Revision> {
        let cluster = release.target().cluster;
        let lookups = Lookups::new(lookups::reader(&cluster), release.marks());
        let mut mask = Mask::default();
        let is_new = self.rerender || record.inputs != source.digest;
        let mut delivered = None;
        if let Some(name) = &record.render {
            match release.read_render::<Kept>(name).await? {
                Some(kept) => {
                    mask.absorb(&kept.mask);
                    delivered = Some(kept).filter(|_| !is_new);
                }
                None => terminal::warn("the stored render is missing or damaged, so generated values may change"),
            }
        }
        record.revision += i64::from(is_new);

        let (kept, render) = match delivered {
            Some(kept) if lookups.would_repeat(&kept.answers).await.map_err(|cause| anyhow!(cause))? => (kept, None),
            delivered => {
                let request = source.request(&release.name, &release.namespace, record.revision, Some(lookups.clone()));
                let mut rendered = source.render(request.clone()).await?;
                if let Some(delivered) = delivered {
                    if rendered.manifests != delivered.manifests {
                        let control = source.explain(Renderer::default().render(request).await)?;
                        rendered.manifests =
                            steady::merge(&delivered.manifests, &rendered.manifests, &control.manifests);
                    }
                    rendered.mask.absorb(&delivered.mask);
                    // They may quote what was generated for this render, and not taken.
                    (rendered.repeatable, rendered.notes) = (false, delivered.notes);
                }
                // The next diff needs the mask, to hide a secret that the cluster holds and the source no longer does.
                let must_keep =
                    !rendered.repeatable || !rendered.mask.is_empty() || rendered.manifests.iter().any(is_delete_hook);
                let Rendered { manifests, tests, notes, mask: secrets, .. } = rendered;
                let kept = Kept { manifests, tests: Some(tests), notes, mask: secrets, answers: lookups.answers() };
                mask.absorb(&kept.mask);
                let (name, packed) = must_keep.then(|| KeptRender::of(&kept)).transpose()?.unzip();
                record.render = name;
                (kept, packed)
            }
        };
        source.refuse_empty(kept.manifests.len())?;
        // A forgotten flag must not take back a wish to keep.
        let delete = self.delete_policy.unwrap_or(record.policies.delete);
        record.policies = Policies { adoption: self.adoption_policy, update: self.update_policy, delete };
        // Or the next apply of the same inputs would run them, long after their time.
        record.skips_hooks = self.no_hooks || (record.skips_hooks && !is_new);
        if !is_new {
            let mut inventory = record.to_inventory();
            inventory.retry_failed_hooks();
            record.inventory = inventory.iter().cloned().collect();
        }
        (record.inputs, record.source) = (source.digest.clone(), source.label.clone());
        let settings = Settings {
            drift: self.drift,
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
        Ok(Revision { record, desired, mask, is_new, notes, render })
    }
}

/// The digest of the inputs stays in the record: on a member it would let anyone test guesses at a password.
pub fn settings_of(release: &Release, record: &Record) -> Settings {
    Settings { revision_digest: record.revision.to_string(), ..release.settings(record.policies) }
}

/// The delete hooks of the last revision, if it has any, and the secrets that went into them.
pub async fn delete_hooks(release: &Release, record: &Record) -> Result<(Option<Desired>, Mask)> {
    let Some(mut kept) = last_render(release, record).await? else { return Ok(Default::default()) };
    kept.manifests.retain(is_delete_hook);
    let scopes = release.target().cluster.scopes(&kept.manifests).await?;
    Ok((Some(Desired::new(kept.manifests, settings_of(release, record), &scopes)?), kept.mask))
}

/// The test hooks of the last revision, unless its render is too old to tell, and the secrets that went into them.
pub async fn tests(release: &Release, record: &Record) -> Result<(Option<Vec<Manifest>>, Mask)> {
    Ok(last_render(release, record).await?.map_or((Some(Vec::new()), Mask::default()), |kept| (kept.tests, kept.mask)))
}

async fn last_render(release: &Release, record: &Record) -> Result<Option<Kept>> {
    let Some(name) = &record.render else { return Ok(None) };
    release.read_render(name).await?.map(Some).ok_or_else(|| anyhow!("the stored render is missing or damaged"))
}
