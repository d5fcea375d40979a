//! Charts, rendered by `helm template`.

mod chart;
mod first_template;
mod gateway;
mod hooks;
mod ignore;
mod kinds;
mod notes;
mod ownership;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use tidewright_engine::Manifest;

use crate::files::path;
use crate::job::{Job, blocking};
use crate::process::Workspace;
use crate::program::HELM;
use crate::{Discovery, Error, ErrorKind, Files, Rendered, SourceLimits, parse_one_of_many, post_build};
use gateway::Gateway;
pub use ignore::{FILE_NAME as IGNORE_FILE, Ignore};
use kinds::Kind;

/// Applies the post-build steps to what [`render`] gave, sets tests and rollback hooks aside, and translates the hooks.
pub async fn finish(job: &Arc<Job>, manifests: Vec<Manifest>) -> Result<Vec<Manifest>, Error> {
    let (manifests, aside) = set_aside(manifests);
    let (manifests, aside) = post_build::apply(job, manifests, aside).await?;
    let Rendered { manifests, tests, rollback_hooks, .. } = translate(manifests, &aside, job.revision());
    let mut outcome = job.outcome.lock();
    (outcome.tests, outcome.rollback_hooks) = (tests, rollback_hooks);
    Ok(manifests)
}

/// The objects and hooks that Helm has rendered, as a render of ours would give them.
pub fn as_rendered(manifests: Vec<Manifest>, revision: i64) -> Rendered {
    let (manifests, aside) = set_aside(manifests);
    translate(manifests, &aside, revision)
}

fn those(all: &[Manifest], is_meant: fn(&serde_json::Value) -> bool) -> Vec<Manifest> {
    all.iter().filter(|manifest| is_meant(&manifest.body)).cloned().collect()
}

fn set_aside(mut manifests: Vec<Manifest>) -> (Vec<Manifest>, Vec<Manifest>) {
    let aside = those(&manifests, |body| hooks::is_test(body) || hooks::is_for_rollbacks(body));
    manifests.retain(|manifest| !hooks::is_never_delivered(&manifest.body));
    (manifests, aside)
}

fn translate(manifests: Vec<Manifest>, aside: &[Manifest], revision: i64) -> Rendered {
    Rendered {
        manifests: hooks::translate_hooks(manifests, revision),
        tests: hooks::translate_tests(those(aside, hooks::is_test)),
        rollback_hooks: hooks::translate_rollback_hooks(those(aside, hooks::is_for_rollbacks)),
        ..Rendered::default()
    }
}

/// As Helm shows it: `NAME-VERSION`.
fn chart_name(files: &Files, directory: &str) -> Option<String> {
    let chart = tidewright_yaml::value(files.get(&path::join(directory, "Chart.yaml"))?).ok()?;
    let version = chart["version"].as_str().map_or_else(|| chart["version"].to_string(), str::to_owned);
    Some(format!("{}-{version}", chart["name"].as_str()?))
}

/// The chart's objects with their `helm.sh/` annotations still untranslated.
pub async fn render(job: &Arc<Job>, files: &Files, directory: &str) -> Result<Vec<Manifest>, Error> {
    {
        let mut outcome = job.outcome.lock();
        (outcome.repeatable, outcome.uses_revision) = (false, true);
        outcome.chart = chart_name(files, directory).unwrap_or_default();
    }
    // Before the turn is taken, so that a cluster that hangs holds up nobody else.
    let discovery = if job.request.cluster.is_some() { Some(job.discovery().await?) } else { None };
    let workspace = Arc::new(Workspace::new(job, HELM).await?);
    let prepared = blocking({
        let (job, files, directory, discovery) = (job.clone(), files.clone(), directory.to_owned(), discovery.clone());
        move || {
            let files = chart::select(&job, &files, &directory)?;
            let chart = chart::prepare(&job, &files)?;
            let Some(cluster) = discovery.filter(|_| !job.request.skip_crds) else {
                return Ok((chart.archive, Vec::new(), None));
            };
            if kinds::lacking_from_files(&cluster, &chart.subchart_crds).is_empty() {
                return Ok((chart.archive, kinds::lacking_from_files(&cluster, &chart.own_crds), None));
            }
            // Only Helm can tell which subcharts the values enable.
            Ok((chart.archive, Vec::new(), Some((cluster, chart::without_templates(&job, &files)?))))
        }
    });
    let (archive, mut coming, question) = prepared.await?;
    if let Some((cluster, bare)) = question {
        let definitions = template(job, &workspace, (bare, "output/crds"), Some(cluster.clone()), Vec::new()).await?;
        coming = definitions.iter().flat_map(|definition| kinds::lacking(&cluster, &definition.body)).collect();
    }
    template(job, &workspace, (archive, "output/files"), discovery, coming).await
}

/// One run of Helm on an archive, into a directory. The chart sees the kinds of the cluster, and those that are `coming`.
async fn template(
    job: &Arc<Job>,
    workspace: &Arc<Workspace>,
    (archive, output_directory): (Bytes, &'static str),
    discovery: Option<Arc<Discovery>>,
    coming: Vec<Kind>,
) -> Result<Vec<Manifest>, Error> {
    // An archive, because Helm would apply `.helmignore` to a directory, also to what was added and to a packaged chart.
    workspace.write("source", Files::from_pairs([("chart.tgz", archive)])?).await?;
    let mut command = workspace.command();
    // With an output directory Helm does not check the objects against the cluster. That check would fail on an
    // instance of one of the chart's own CRDs, and on every object that exists already.
    command.args(["template", "release", "./source/chart.tgz", "--values=-", "--output-dir", output_directory]);
    command.args((!job.request.skip_crds).then_some("--include-crds"));
    let values = tidewright_yaml::to_string(&job.values);
    let (output, refusal) = match discovery {
        Some(discovery) => {
            let gateway = Gateway::bind(job.clone(), discovery, coming).await?;
            workspace.write("cluster", Files::from_pairs([("config", gateway.kube_config())])?).await?;
            command.args(["--dry-run=server", "--kubeconfig=cluster/config", "--qps=10000", "--burst-limit=10000"]);
            let port = Some(gateway.port);
            gateway.serve_during(workspace.run(command, values.as_bytes(), port)).await
        }
        None => {
            command.args(job.request.kube_version.iter().map(|version| format!("--kube-version={version}")));
            (workspace.run(command, values.as_bytes(), None).await, None)
        }
    };
    let output = output?;
    if !output.status.success() {
        let kind = if refusal.is_some() { ErrorKind::Cluster } else { ErrorKind::Invalid };
        return Err(Error::new(kind, notes::with_own_name(&workspace.complaint(&output))));
    }
    let (job, workspace) = (job.clone(), workspace.clone());
    blocking(move || read_output(&job, &workspace.path().join(output_directory))).await
}

fn read_output(job: &Job, place: &Path) -> Result<Vec<Manifest>, Error> {
    let limits = SourceLimits { bytes: job.means.limits.output_bytes as u64, entries: usize::MAX };
    let output = if place.exists() { Files::from_directory(place, limits) } else { Ok(Files::default()) };
    let output = output.map_err(|error| if error.kind == ErrorKind::Limit { job.too_much_output() } else { error })?;
    // Once as files, which may lie in memory, and once as what was read from them.
    tidewright_budget::take(2 * output.size())?;
    if let Some((_, gap)) = output.gaps_beneath("").next() {
        return Err(gap.error.clone());
    }
    let (mut manifests, mut budget) = (Vec::new(), Default::default());
    for (name, content) in output.iter() {
        if let Some(notes) = notes::read(name, content) {
            job.outcome.lock().notes = Some(notes).filter(|notes| !notes.trim().is_empty());
        }
        for manifest in parse_one_of_many(&format!("output of {name}"), content, &mut budget)? {
            // A line of the output would only mislead someone who opens the template.
            manifests.push(Manifest { origin: name.to_owned(), ..manifest });
        }
    }
    Ok(manifests)
}
