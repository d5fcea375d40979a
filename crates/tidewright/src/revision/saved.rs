//! The file that `diff --out` writes and `apply --plan` takes.
//!
//! It holds no secret value, so it holds no manifests: `apply` renders again, and goes on only if all is as it was.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tidewright_cluster::preview::Preview;
use tidewright_engine::{ObjectKey, some_of};
use tidewright_owner::release::Release;

use super::proposal::Proposal;
use crate::output::{self, Format};
use crate::source::{self, Source};

const KIND: &str = "SavedPlan";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    /// The UID of `kube-system`.
    cluster: String,
    pub namespace: String,
    pub name: String,
    revision: i64,
    inputs: String,
    objects: String,
    pub destroys: BTreeSet<ObjectKey>,
    /// The source and the flags. Null if they hold a secret, or cannot be read again.
    pub arguments: Value,
    /// For people.
    #[serde(default)]
    plan: Value,
}

/// Whether it may be written down, and read a second time.
pub fn is_fit_to_save(place: &str) -> bool {
    let is_stream = place == "-" || place.starts_with("/dev/") || place.starts_with("/proc/");
    !is_stream && (!place.contains("://") || source::printable_url(place) == place)
}

impl SavedPlan {
    pub async fn new(release: &Release, source: &Source, proposal: &Proposal, preview: &Preview) -> Result<Self> {
        let Proposal { record, revision, inventory, basis, .. } = proposal;
        let cluster = release.target().cluster.id().await.unwrap_or_default().to_owned();
        let hash = |value: Value| hex::encode(Sha256::digest(json!([cluster, release.to_string(), value]).to_string()));
        Ok(Self {
            namespace: release.namespace.clone(),
            name: release.name.clone(),
            revision: revision.id.number,
            inputs: hash(json!([
                source.digest,
                source.value_types(),
                record.policies,
                record.health,
                record.skips_hooks
            ])),
            objects: hash(json!(basis)),
            destroys: preview.destroyed(&revision.desired, inventory),
            arguments: Value::Null,
            plan: output::plan(&release.into(), preview),
            cluster,
        })
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        std::fs::write(path, Format::Json.document(KIND, json!(self)))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub async fn read(path: &Path) -> Result<Self> {
        let name = source::name_of(path);
        let value = tidewright_yaml::value(&source::read(path).await?).with_context(|| name.clone())?;
        ensure!(value["kind"] == KIND, "{name} is no plan that `tidewright diff --out` has written");
        Self::deserialize(&value).with_context(|| format!("{name} is damaged"))
    }

    /// `now` is the plan of the same command today. One that `is_under_way` was checked when it began.
    pub fn check(&self, now: &Self, is_under_way: bool) -> Result<()> {
        let more = some_of(now.destroys.difference(&self.destroys), ", ");
        let cause = if (&self.namespace, &self.name) != (&now.namespace, &now.name) {
            format!("it is for release {}/{}", self.namespace, self.name)
        } else if self.cluster != now.cluster {
            "it is for another cluster".to_owned()
        } else if self.inputs != now.inputs {
            "the source, the values or the policies have changed".to_owned()
        } else if self.revision != now.revision {
            format!("it is for revision {}, and the release has moved on", self.revision)
        } else if self.objects != now.objects && !is_under_way {
            "the same inputs now render other objects".to_owned()
        } else if !more.is_empty() {
            format!("applying would also destroy {more}")
        } else {
            return Ok(());
        };
        bail!("the plan is void: {cause}; nothing was changed")
    }
}
