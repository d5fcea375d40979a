//! Renders a chart with `helm template`.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use tidewright_engine::Manifest;

use super::chart::{self, Chart};
use super::gateway::Gateway;
use super::kinds::{self, Kind};
use super::notes;
use super::view::View;
use crate::job::{Job, blocking};
use crate::process::Workspace;
use crate::program::HELM;
use crate::{Discovery, Error, ErrorKind, Files, SourceLimits, parse_one_of_many};

/// `chart` is what was prepared from `files`.
pub async fn render(
    job: &Arc<Job>,
    (files, chart): (Files, Chart),
    discovery: Option<Arc<Discovery>>,
) -> Result<Vec<Manifest>, Error> {
    let workspace = Arc::new(Workspace::new(job, HELM).await?);
    let prepared = blocking({
        let (job, discovery) = (job.clone(), discovery.clone());
        move || {
            let archive = chart::archive(&chart.files)?;
            let Some(cluster) = discovery.filter(|_| !job.request.skip_crds) else {
                return Ok((archive, Vec::new(), None));
            };
            if kinds::lacking_from_files(&cluster, &chart.subchart_crds).is_empty() {
                return Ok((archive, kinds::lacking_from_files(&cluster, &chart.own_crds), None));
            }
            // Only Helm can tell which subcharts the values enable.
            Ok((archive, Vec::new(), Some((cluster, chart::without_templates(&job, &files)?))))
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
            let gateway = Gateway::bind(View::new(job.clone(), discovery, coming)).await?;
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
