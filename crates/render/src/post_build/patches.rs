//! Patches and images, applied by Kustomize.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Value, json};
use tidewright_engine::Manifest;

use crate::job::{Job, blocking};
use crate::{Error, Files, Patch, kustomize};

/// Follows an object through a patch that renames it. Kustomize puts annotations with this prefix back after a patch
/// that replaces them all.
const POSITION: &str = "internal.config.kubernetes.io/tidewright-position";

/// Manifests with their positions among all.
type Batch = Vec<(usize, Manifest)>;

pub struct Patcher<'a> {
    job: &'a Arc<Job>,
    everything: HashSet<Identity>,
    /// The first run also gets the patches that name no object, for Kustomize to refuse.
    has_run: bool,
}

impl<'a> Patcher<'a> {
    pub fn new<'m>(job: &'a Arc<Job>, everything: impl Iterator<Item = &'m Manifest>) -> Self {
        Self { job, everything: everything.map(|manifest| Identity::of(&manifest.body)).collect(), has_run: false }
    }

    /// The objects keep their order and their origins.
    pub async fn patch(&mut self, manifests: Vec<Manifest>) -> Result<Vec<Manifest>, Error> {
        let mut patched = Vec::new();
        for batch in batches(manifests) {
            patched
                .extend(self.run(batch).await.map_err(|error| Error::new(error.kind, format!("postBuild: {error}")))?);
            self.has_run = true;
        }
        patched.sort_by_key(|(position, _)| *position);
        Ok(patched.into_iter().map(|(_, manifest)| manifest).collect())
    }

    async fn run(&self, batch: Batch) -> Result<Batch, Error> {
        let origins: HashMap<_, _> =
            batch.iter().map(|(position, manifest)| (*position, manifest.origin.clone())).collect();
        let positions: HashMap<_, _> =
            batch.iter().map(|(position, manifest)| (Identity::of(&manifest.body), *position)).collect();
        let post_build = &self.job.request.post_build;
        let patches = post_build
            .patches
            .iter()
            .filter_map(|patch| Some(json!({"patch": self.part_for(patch, &positions)?, "target": patch.target})));
        let mut kustomization = json!({
            "resources": ["objects.yaml"],
            "sortOptions": {"order": "fifo"},
            "patches": patches.collect::<Value>(),
            "images": post_build.images,
        });
        post_build.renaming.iter().for_each(|(field, value)| kustomization[field] = value.as_str().into());
        let files = blocking(move || {
            let objects: Vec<_> =
                batch.into_iter().map(|(position, manifest)| marked(manifest.body, position)).collect();
            Files::from_pairs([
                ("kustomization.yaml", kustomization.to_string()),
                ("objects.yaml", objects.join("---\n")),
            ])
        });
        let restore = |Manifest { mut body, .. }| {
            let position = take_mark(&mut body).or_else(|| positions.get(&Identity::of(&body)).copied());
            let origin =
                position.and_then(|position| origins.get(&position)).map_or("postBuild.patches", String::as_str);
            (position.unwrap_or(usize::MAX), Manifest { origin: origin.to_owned(), body })
        };
        Ok(kustomize::build(self.job, files.await?, "").await?.into_iter().map(restore).collect())
    }

    /// A patch without a target fails where an object that it names is absent, so a batch gets only its own part.
    fn part_for(&self, patch: &Patch, batch: &HashMap<Identity, usize>) -> Option<String> {
        if patch.target.is_some() {
            return Some(patch.patch.clone());
        }
        let documents = tidewright_yaml::documents(patch.patch.as_bytes()).unwrap_or_default();
        let belongs = |body: &&Value| {
            let named = Identity::of(body);
            batch.contains_key(&named) || !self.has_run && !self.everything.contains(&named)
        };
        let part: Vec<_> = documents.iter().map(|document| &document.value).filter(belongs).collect();
        if part.len() == documents.len() && !(documents.is_empty() && self.has_run) {
            return Some(patch.patch.clone());
        }
        part.into_iter().map(tidewright_yaml::to_string).reduce(|earlier, later| format!("{earlier}---\n{later}"))
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Identity {
    type_and_name: String,
    /// For Kustomize, `default` is the same as none.
    namespace: Option<String>,
}

impl Identity {
    fn of(body: &Value) -> Self {
        let namespace = body["metadata"]["namespace"].as_str().filter(|name| !matches!(*name, "" | "default"));
        Self {
            type_and_name: json!([body["apiVersion"], body["kind"], body["metadata"]["name"]]).to_string(),
            namespace: namespace.map(str::to_owned),
        }
    }
}

/// Kustomize refuses an object that it has seen already, but a chart may use one name several times. So repeats go to
/// further batches. No namespace clashes with any, because the kind may be one whose namespace Kustomize ignores.
fn batches(manifests: Vec<Manifest>) -> Vec<Batch> {
    let mut batches: Vec<Batch> = Vec::new();
    let mut placed: HashMap<String, Vec<(Option<String>, usize)>> = HashMap::new();
    for (position, manifest) in manifests.into_iter().enumerate() {
        let Identity { type_and_name, namespace } = Identity::of(&manifest.body);
        let namesakes = placed.entry(type_and_name).or_default();
        let clashes =
            namesakes.iter().filter(|(other, _)| namespace.is_none() || other.is_none() || *other == namespace);
        let index = clashes.map(|(_, index)| index + 1).max().unwrap_or(0);
        namesakes.push((namespace, index));
        if index == batches.len() {
            batches.push(Vec::new());
        }
        batches[index].push((position, manifest));
    }
    batches
}

fn marked(mut body: Value, position: usize) -> String {
    if let Some(Value::Object(metadata)) = body.get_mut("metadata") {
        let annotations = metadata.entry("annotations").or_insert(Value::Null);
        if annotations.is_null() || annotations.is_object() {
            annotations[POSITION] = position.to_string().into();
        }
    }
    tidewright_yaml::to_string(&body)
}

fn take_mark(body: &mut Value) -> Option<usize> {
    let metadata = body.get_mut("metadata")?.as_object_mut()?;
    let annotations = metadata.get_mut("annotations")?.as_object_mut()?;
    let mark = annotations.remove(POSITION)?;
    if annotations.is_empty() {
        metadata.remove("annotations");
    }
    mark.as_str()?.parse().ok()
}
