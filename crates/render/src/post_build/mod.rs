//! Changes to rendered objects: variables first, then patches and images.

mod expand;
mod substitute;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};
use tidewright_engine::Manifest;

use crate::job::{Job, blocking};
use crate::{Error, Files, kustomize};

#[derive(Clone, Default)]
pub struct PostBuild {
    /// Variables that came from Secrets, lowest first. They are masked in errors.
    pub substitute_from: Vec<BTreeMap<String, String>>,
    /// The highest variables.
    pub substitute: BTreeMap<String, String>,
    pub patches: Vec<Patch>,
    /// Each is `{name, newName, newTag, digest}`, as in a kustomization.
    pub images: Vec<Value>,
}

#[derive(Clone, Default)]
pub struct Patch {
    /// A strategic merge patch or a JSON patch, as YAML.
    pub patch: String,
    /// A selector as in a kustomization. Without it, a strategic merge patch names its own object.
    pub target: Option<Value>,
}

pub async fn apply(job: &Arc<Job>, mut manifests: Vec<Manifest>) -> Result<Vec<Manifest>, Error> {
    let post_build = &job.request.post_build;
    if !post_build.substitute.is_empty() || post_build.substitute_from.iter().any(|layer| !layer.is_empty()) {
        let job = job.clone();
        manifests = blocking(move || substitute::in_all(&job, &mut manifests).map(|()| manifests)).await?;
    }
    if post_build.patches.is_empty() && post_build.images.is_empty() {
        return Ok(manifests);
    }
    let mut patched = Vec::new();
    for (index, batch) in batches(manifests).into_iter().enumerate() {
        let result = patch(job, batch, index == 0).await;
        patched.extend(result.map_err(|error| Error::new(error.kind, format!("postBuild: {error}")))?);
    }
    Ok(patched)
}

/// Kustomize refuses an object that it has seen already, but a chart may use one name for several hooks. The first
/// batch has one object of every name, and further ones the repeats.
fn batches(manifests: Vec<Manifest>) -> Vec<Vec<Manifest>> {
    let mut batches: Vec<Vec<Manifest>> = Vec::new();
    let mut times_seen = HashMap::new();
    for manifest in manifests {
        let seen: &mut usize = times_seen.entry(identity(&manifest.body)).or_default();
        if *seen == batches.len() {
            batches.push(Vec::new());
        }
        batches[*seen].push(manifest);
        *seen += 1;
    }
    batches
}

fn identity(body: &Value) -> String {
    json!([body["apiVersion"], body["kind"], body["metadata"]["namespace"], body["metadata"]["name"]]).to_string()
}

async fn patch(job: &Arc<Job>, batch: Vec<Manifest>, is_first: bool) -> Result<Vec<Manifest>, Error> {
    let origins: HashMap<_, _> =
        batch.iter().map(|manifest| (identity(&manifest.body), manifest.origin.clone())).collect();
    let names_one_of_batch = |patch: &Patch| {
        tidewright_yaml::value(patch.patch.as_bytes()).is_ok_and(|body| origins.contains_key(&identity(&body)))
    };
    let post_build = &job.request.post_build;
    let patches =
        post_build.patches.iter().filter(|patch| is_first || patch.target.is_some() || names_one_of_batch(patch));
    let kustomization = json!({
        "resources": ["objects.yaml"],
        "sortOptions": {"order": "fifo"},
        "patches": patches.map(|patch| json!({"patch": patch.patch, "target": patch.target})).collect::<Value>(),
        "images": post_build.images,
    });
    let files = blocking(move || {
        let objects: Vec<_> = batch.iter().map(|manifest| tidewright_yaml::to_string(&manifest.body)).collect();
        Files::from_pairs([("kustomization.yaml", kustomization.to_string()), ("objects.yaml", objects.join("---\n"))])
    });
    let mut patched = kustomize::build(job, files.await?, "").await?;
    for manifest in &mut patched {
        manifest.origin = origins.get(&identity(&manifest.body)).map_or("postBuild.patches", String::as_str).to_owned();
    }
    Ok(patched)
}
