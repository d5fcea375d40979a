//! A directory that is not a chart: its files are templates, and the result is a kustomization or plain manifests.

mod component;
mod config;
mod findings;
mod functions;
mod ignore;
mod run;
mod syntax;

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::json;
use tidewright_engine::{Conventions, Manifest};

use crate::files::path;
use crate::job::{Job, blocking};
use crate::kustomize::{self, find_kustomization};
use crate::plain::is_yaml;
use crate::{Error, Files, Templating, parse_one_of_many, sops};
use config::Config;
pub use ignore::{FILE_NAME as IGNORE_FILE, Ignore};
use run::Templated;
pub use syntax::syntax_errors;

/// The files under `directory` are decrypted already.
pub async fn render(job: &Arc<Job>, files: Files, directory: &str) -> Result<Vec<Manifest>, Error> {
    let config = Config::read(&files, directory)?;
    if job.request.templating == Templating::Implied && !job.request.allows_templates(config.exists) {
        let remedy = format!("it needs a {}, or the switch for templates", config::FILE_NAME);
        job.warn(format!("the values are not used: the source is no chart, and to be a template {remedy}"));
    }
    let included_directories = config::included_kustomizations(&files, &config)?;
    let is_included = |name: &str| config.included_files.iter().any(|(_, included)| path::is_within(name, included));
    let files = sops::decrypt(job, &files, |name| is_included(name) && !path::is_within(name, directory)).await?;
    let mut own = run::templates(job, &files, config).await?;
    if job.request.conventions == Some(Conventions::Flux) {
        own.files = around_kustomizations(own.files)?;
    }
    if find_kustomization(&own.files, "").is_none() {
        let (job, directory) = (job.clone(), directory.to_owned());
        return blocking(move || plain_manifests(&job, &own, &directory)).await;
    }

    let mut rendered = vec![(directory.to_owned(), own)];
    for config in included_directories {
        let directory = config.directory.clone();
        let included = run::templates(job, &files, config).await?;
        rendered.push((directory, Templated { files: with_kustomization(included.files)?, ..included }));
    }
    let directories: BTreeSet<_> = rendered.iter().map(|(directory, _)| directory).collect();
    let untouched =
        files.iter().filter(|(name, _)| !directories.iter().any(|directory| path::is_within(name, directory)));
    let mut tree: Vec<_> = untouched.map(|(name, content)| (name.to_owned(), content.clone())).collect();
    let mut findings = Vec::new();
    for (directory, output) in rendered {
        tree.extend(output.files.iter().map(|(name, content)| (path::join(&directory, name), content.clone())));
        findings.extend(output.findings.into_iter().map(|(name, finding)| (path::join(&directory, &name), finding)));
    }
    let tree = Files::from_pairs(tree)?.with_gaps(files.gaps_beneath("").map(|(name, gap)| (name, gap.clone())));
    if !findings.is_empty() {
        let (tree, directory) = (tree.clone(), directory.to_owned());
        let in_use = blocking(move || Ok(kustomize::files_in_use(&tree, &directory))).await?;
        findings.iter().filter(|(name, _)| in_use.contains(name)).try_for_each(|(_, finding)| finding.report(job))?;
    }
    kustomize::build(job, tree, directory).await
}

/// One file as a template, which sees no other.
pub async fn render_file(job: &Arc<Job>, name: &str, content: Bytes) -> Result<Bytes, Error> {
    let rendered = run::templates(job, &Files::from_pairs([(name, content)])?, Config::absent("")).await?;
    rendered.findings.values().try_for_each(|finding| finding.report(job))?;
    Ok(rendered.files.get(name).cloned().unwrap_or_default())
}

fn is_listed(name: &str) -> bool {
    is_yaml(name) && !path::base_name(name).starts_with('.')
}

/// Passing over an entry that may hold manifests would have their objects pruned.
fn refuse_gaps(files: &Files, is_read: impl Fn(&str) -> bool) -> Result<(), Error> {
    let matters = |name: &str| is_listed(name) || name.ends_with(".json") || kustomize::FILE_NAMES.contains(&name);
    let gap = files.gaps_beneath("").find(|(name, gap)| is_read(name) && (gap.may_be_directory || matters(name)));
    gap.map_or(Ok(()), |(_, gap)| Err(gap.error.clone()))
}

/// Kustomize can only refer to a directory that has a kustomization.
fn with_kustomization(files: Files) -> Result<Files, Error> {
    if find_kustomization(&files, "").is_some() {
        return Ok(files);
    }
    refuse_gaps(&files, |_| true)?;
    let resources: Vec<_> =
        files.iter().filter(|(name, _)| is_listed(name)).map(|(name, _)| format!("./{name}")).collect();
    let kustomization = Bytes::from(json!({"resources": resources}).to_string());
    Ok(files.with_contents([("kustomization.yaml".to_owned(), kustomization)]))
}

/// As Flux does, takes a kustomization further down for one whole, and not for a directory of manifests.
fn around_kustomizations(files: Files) -> Result<Files, Error> {
    let outermost = |name: &str| {
        let mut directories = name.match_indices('/').map(|(end, _)| &name[..end]);
        directories.find(|directory| find_kustomization(&files, directory).is_some()).map(str::to_owned)
    };
    let visible = || files.iter().map(|(name, _)| name).filter(|name| !is_hidden(name));
    if find_kustomization(&files, "").is_some() || visible().all(|name| outermost(name).is_none()) {
        return Ok(files);
    }
    refuse_gaps(&files, |name| !is_hidden(name))?;
    let resources = visible().filter_map(|name| outermost(name).or_else(|| is_listed(name).then(|| name.to_owned())));
    let resources: BTreeSet<_> = resources.map(|name| format!("./{name}")).collect();
    Ok(files.with_contents([("kustomization.yaml".to_owned(), json!({"resources": resources}).to_string().into())]))
}

fn is_hidden(name: &str) -> bool {
    name.split('/').any(|part| part.starts_with('.'))
}

fn plain_manifests(
    job: &Job,
    Templated { files, findings }: &Templated,
    directory: &str,
) -> Result<Vec<Manifest>, Error> {
    // A Component keeps the files that it had under component-operator, or a takeover would add or prune objects.
    let is_component = job.request.component.is_some() && !job.request.is_from_repository;
    let is_in_reach = |name: &str| !job.request.is_shallow || !name.contains('/');
    refuse_gaps(files, |name| is_in_reach(name) && (is_component || !is_hidden(name)))?;
    let (mut manifests, mut bytes, mut budget) = (Vec::new(), 0, Default::default());
    for (name, content) in files.iter().filter(|(name, _)| is_in_reach(name)) {
        let mentions_type = || {
            tidewright_yaml::decode(content)
                .is_ok_and(|text| text.contains("\"apiVersion\"") && text.contains("\"kind\""))
        };
        let is_json_manifest = name.ends_with(".json") && !is_hidden(name) && mentions_type();
        let full_name = path::join(directory, name);
        if is_json_manifest && is_component {
            job.warn(format!("{full_name} is left out: a Component reads JSON only through a kustomization"));
        } else if is_json_manifest || is_listed(name) && (is_component || !is_hidden(name)) {
            let finding = findings.get(name);
            finding.iter().try_for_each(|finding| finding.report(job))?;
            bytes += content.len();
            job.check_output_size(bytes)?;
            let parsed = parse_one_of_many(&full_name, content, &mut budget);
            manifests.extend(
                parsed.map_err(|error| if finding.is_some() { findings::with_switch(job, error) } else { error })?,
            );
        }
    }
    // Kustomize leaves these out too.
    manifests.retain(|manifest| {
        let local = manifest.body["metadata"]["annotations"]["config.kubernetes.io/local-config"].as_str();
        local.is_none_or(|local| local == "false")
    });
    Ok(manifests)
}
