//! A directory that is not a chart: its files are templates, and the result is a kustomization or plain manifests.

mod component;
mod config;
mod functions;
mod ignore;
mod run;
mod syntax;

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::json;
use tidewright_engine::Manifest;

use crate::files::path;
use crate::job::{Job, blocking};
use crate::kustomize::{self, find_kustomization};
use crate::plain::is_yaml;
use crate::{Error, Files, parse_one_of_many, sops};
use config::Config;
pub use syntax::syntax_errors;

/// The files under `directory` are decrypted already.
pub async fn render(job: &Arc<Job>, files: Files, directory: &str) -> Result<Vec<Manifest>, Error> {
    let config = Config::read(&files, directory)?;
    let included_directories = config::included_kustomizations(&files, &config)?;
    let is_included = |name: &str| config.included_files.iter().any(|(_, included)| path::is_within(name, included));
    let files = sops::decrypt(job, &files, |name| is_included(name) && !path::is_within(name, directory)).await?;
    let own = run::templates(job, &files, config).await?;
    if find_kustomization(&own, "").is_none() {
        let (job, directory) = (job.clone(), directory.to_owned());
        return blocking(move || plain_manifests(&job, &own, &directory)).await;
    }

    let mut rendered = vec![(directory.to_owned(), own)];
    for config in included_directories {
        let directory = config.directory.clone();
        rendered.push((directory, with_kustomization(run::templates(job, &files, config).await?)));
    }
    let directories: BTreeSet<_> = rendered.iter().map(|(directory, _)| directory).collect();
    let untouched =
        files.iter().filter(|(name, _)| !directories.iter().any(|directory| path::is_within(name, directory)));
    let mut tree: Vec<_> = untouched.map(|(name, content)| (name.to_owned(), content.clone())).collect();
    for (directory, output) in &rendered {
        tree.extend(output.iter().map(|(name, content)| (path::join(directory, name), content.clone())));
    }
    kustomize::build(job, Files::from_pairs(tree)?, directory).await
}

fn is_listed(name: &str) -> bool {
    is_yaml(name) && !path::base_name(name).starts_with('.')
}

/// Kustomize can only refer to a directory that has a kustomization.
fn with_kustomization(files: Files) -> Files {
    if find_kustomization(&files, "").is_some() {
        return files;
    }
    let resources: Vec<_> =
        files.iter().filter(|(name, _)| is_listed(name)).map(|(name, _)| format!("./{name}")).collect();
    files.with_contents([("kustomization.yaml".to_owned(), Bytes::from(json!({"resources": resources}).to_string()))])
}

fn plain_manifests(job: &Job, files: &Files, directory: &str) -> Result<Vec<Manifest>, Error> {
    // A Component keeps the files that it had under component-operator, or a takeover would add or prune objects.
    let is_component = job.request.component.is_some();
    let (mut manifests, mut bytes, mut budget) = (Vec::new(), 0, Default::default());
    for (name, content) in files.iter() {
        let is_hidden = name.split('/').any(|part| part.starts_with('.'));
        let mentions_type = || {
            tidewright_yaml::decode(content)
                .is_ok_and(|text| text.contains("\"apiVersion\"") && text.contains("\"kind\""))
        };
        let is_json_manifest = name.ends_with(".json") && !is_hidden && mentions_type();
        let full_name = path::join(directory, name);
        if is_json_manifest && is_component {
            job.warn(format!("{full_name} is left out: a Component reads JSON only through a kustomization"));
        } else if is_json_manifest || is_listed(name) && (is_component || !is_hidden) {
            bytes += content.len();
            job.check_output_size(bytes)?;
            manifests.extend(parse_one_of_many(&full_name, content, &mut budget)?);
        }
    }
    // Kustomize leaves these out too.
    manifests.retain(|manifest| {
        let local = manifest.body["metadata"]["annotations"]["config.kubernetes.io/local-config"].as_str();
        local.is_none_or(|local| local == "false")
    });
    Ok(manifests)
}
