//! A Helm release, as a Component with a source that the user names.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use tidewright_cluster::Cluster;
use tidewright_engine::annotations::HELM_HOOK;
use tidewright_engine::{Conventions, GroupKind, ObjectKey};

use super::fields::{compact, is_empty};
use super::helm::{Record, Storage};
use super::objects::{self, base64, text};
use super::translation::Translation;
use crate::source;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "The source of a Component")]
#[group(id = "component_source", multiple = true, requires = "component")]
pub struct Args {
    /// git+URL, oci://HOST/NAME, a chart with --repo or as REPOSITORY/CHART, or a chart on disk, which becomes a Blueprint
    #[arg(value_name = "SOURCE")]
    location: Option<String>,
    /// The Helm repository in which SOURCE is a chart [default SOURCE: the release's chart]
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// A version or a range [default: the release's]
    #[arg(long = "version", value_name = "VERSION")]
    chart_version: Option<String>,
    /// For Git: a branch, a tag or a commit
    #[arg(long = "ref", value_name = "REF")]
    git_ref: Option<String>,
    /// The chart's directory within the source
    #[arg(long)]
    path: Option<String>,
    /// Speak to the registry without TLS
    #[arg(long)]
    plain_http: bool,
    /// A Secret beside the Component with the login for the source
    #[arg(long, value_name = "NAME")]
    secret: Option<String>,
}

/// Has the Component carry on from the release's last revision, and returns that.
pub(super) async fn take_record(cluster: &Cluster, storage: &Storage, into: &mut Translation) -> Result<Record> {
    let mut records = storage.records(&storage.secrets(cluster).await?, 1)?;
    let last = records.last().context("it has no record")?;
    let namespace = last.content["namespace"].as_str().unwrap_or(&storage.namespace).to_owned();
    for record in &records {
        for manifest in record.rendered()?.manifests.iter().filter(|it| it.mark(HELM_HOOK).is_empty()) {
            let key = objects::key_of(&manifest.body);
            let Some(resource) = objects::resource(cluster, &GroupKind::new(&key.group, &key.kind)).await? else {
                continue;
            };
            into.members.push(
                resource.key(key.namespace.as_deref().filter(|it| !it.is_empty()).or(Some(&namespace)), &key.name),
            );
        }
    }
    into.number = last.number;
    into.set("name", Some(storage.name.as_str()).filter(|name| into.component["metadata"]["name"] != *name));
    into.set("namespace", Some(namespace.as_str()).filter(|namespace| into.namespace() != *namespace));
    records.pop().context("it has no record")
}

impl Args {
    pub fn is_given(&self) -> bool {
        self.plain_http
            || [&self.location, &self.repo, &self.chart_version, &self.git_ref, &self.path, &self.secret]
                .iter()
                .any(|it| it.is_some())
    }

    pub(super) async fn translate(&self, cluster: &Cluster, storage: &Storage, key: &ObjectKey) -> Result<Translation> {
        let mut into = Translation::new(key, Conventions::Helm);
        let record = take_record(cluster, storage, &mut into).await?;
        super::helm_release::check_is_not_of_flux(&record.rendered()?.manifests)?;
        let source = self.source(&record, &mut into).await?;
        into.set("sourceRef", source);
        if !is_empty(&record.values()) {
            let secret =
                into.add_secret("values", json!({"values.yaml": base64(tidewright_yaml::to_string(&record.values()))}));
            into.warnings.push(format!(
                "the values may hold passwords, so they are in Secret {} and not in the YAML",
                text(&secret["name"])
            ));
            into.set("valuesFrom", vec![secret]);
        }
        Ok(into)
    }

    async fn source(&self, record: &Record, into: &mut Translation) -> Result<Value> {
        let (chart, version) = record.chart();
        let Some(location) = self.location.as_deref().or(self.repo.as_ref().map(|_| chart)) else {
            bail!("Helm does not record where a chart came from, so --component needs a SOURCE or --repo");
        };
        let (version, secret) =
            (self.chart_version.as_deref().unwrap_or(version), self.secret.as_ref().map(|name| json!({"name": name})));
        let with_login = |mut source: Value| {
            source["secretRef"] = json!(secret);
            compact(source)
        };
        let of_chart = |repository: &str, chart: &str| json!({"helm": with_login(json!({"repository": repository, "chart": chart, "version": version, "insecure": self.plain_http}))});
        into.set("path", self.path.clone());
        if let Some(repository) = &self.repo {
            return Ok(of_chart(repository, location));
        } else if let Some(url) = location.strip_prefix("git+") {
            let reference = self.chart_version.as_ref().map(|range| json!({"semver": range}));
            return Ok(
                json!({"git": with_login(json!({"url": url, "ref": self.git_ref.as_ref().map(|name| json!({"name": name})).or(reference)}))}),
            );
        } else if location.starts_with("oci://") {
            let is_pinned = location.rsplit('/').next().is_some_and(|name| name.contains([':', '@']));
            let reference = (!is_pinned).then(|| json!({"semver": version}));
            return Ok(
                json!({"oci": with_login(json!({"url": location, "ref": reference, "insecure": self.plain_http}))}),
            );
        } else if let Some((name, chart)) = location.split_once('/').filter(|_| !Path::new(location).exists())
            && let Some(repository) = source::helm_repository_url(name).await?
        {
            return Ok(of_chart(&repository, chart));
        }
        let files = source::local::files(location, self.path.as_deref()).await?;
        let as_text = |(name, content): (&str, &bytes::Bytes)| {
            let content = str::from_utf8(content).with_context(|| {
                format!("{name} is no text, which a Blueprint cannot hold; push the chart to a registry")
            })?;
            anyhow::Ok((name.to_owned(), json!(content)))
        };
        let files: serde_json::Map<_, _> = files.iter().map(as_text).collect::<Result<_>>()?;
        let mut blueprint = into.component.clone();
        (blueprint["kind"], blueprint["spec"]) = (json!("Blueprint"), json!({"files": files}));
        into.companions.push(blueprint);
        Ok(json!({"blueprint": {"name": into.component["metadata"]["name"]}}))
    }
}
