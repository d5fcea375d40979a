//! Kustomizations, built by `kustomize build`.

mod references;

use std::sync::Arc;

use serde_json::Value;
use tidewright_engine::Manifest;

use crate::cluster::items;
use crate::job::{Job, blocking};
use crate::process::Workspace;
use crate::program::KUSTOMIZE;
use crate::{Error, Files, parse_manifests, sops};
pub use references::{FILE_NAMES, files_in_use, find_kustomization};

/// Kustomize gets only the files that the kustomization refers to, each checked to lie within `files`.
pub async fn build(job: &Arc<Job>, files: Files, directory: &str) -> Result<Vec<Manifest>, Error> {
    let origin = find_kustomization(&files, directory).unwrap_or_default();
    let root = directory.to_owned();
    let needed = blocking(move || references::collect(&files, &root)).await?;
    let data = sops::decrypt(job, &Files::from_pairs(needed.data)?, |_| true).await?;
    let files = data.with_contents(needed.instructions);

    let workspace = Workspace::new(job, KUSTOMIZE).await?;
    workspace.write("source", files.clone()).await?;
    let mut command = workspace.command();
    command.arg("build").arg(format!("./source/{directory}"));
    if needed.leaves_a_root {
        command.arg("--load-restrictor=LoadRestrictionsNone");
    }
    let output = workspace.run(command, b"", None).await?;
    let job = job.clone();
    blocking(move || {
        if !output.status.success() {
            remember_secrets(&job, &files, &needed.secret_files);
            return Err(Error::invalid(workspace.complaint(&output)));
        }
        let manifests = parse_manifests(&format!("output of {origin}"), &output.stdout)?;
        Ok(manifests.into_iter().map(|manifest| Manifest { origin: origin.clone(), ..manifest }).collect())
    })
    .await
}

/// Kustomize's errors print whole objects, patches and generator arguments.
fn remember_secrets(job: &Job, files: &Files, secret_files: &[String]) {
    secret_files.iter().filter_map(|name| files.get(name)).for_each(|content| job.secrets.add_file(content));
    for (_, content) in files.iter() {
        remember_secrets_in(job, content, true);
    }
}

fn remember_secrets_in(job: &Job, yaml: &[u8], with_patches: bool) {
    for document in tidewright_yaml::documents(yaml).unwrap_or_default() {
        let body = &document.value;
        items(&body["items"]).iter().chain([body]).for_each(|object| job.secrets.add_object(object));
        let generators =
            items(&body["secretGenerator"]).iter().chain((body["kind"] == "SecretGenerator").then_some(body));
        for literal in generators.flat_map(|generator| items(&generator["literals"])).filter_map(Value::as_str) {
            job.secrets.add_file(literal.as_bytes());
        }
        let patches =
            items(&body["patches"]).iter().map(|patch| &patch["patch"]).chain(items(&body["patchesStrategicMerge"]));
        for patch in patches.filter_map(Value::as_str).filter(|_| with_patches) {
            remember_secrets_in(job, patch.as_bytes(), false);
        }
    }
}
