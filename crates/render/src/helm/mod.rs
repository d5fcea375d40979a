//! Charts, rendered by `helm template`.

mod chart;
mod gateway;
mod hooks;
mod notes;

use std::sync::Arc;

use tidewright_engine::Manifest;

use crate::files::path;
use crate::job::{Job, blocking};
use crate::process::{HELM, Workspace};
use crate::{Error, ErrorKind, Files, SourceLimits, parse_one_of_many, post_build};
use gateway::Gateway;

/// The directory of the chart that `path` means, if it means one. A packaged chart has its files in one directory, so
/// the root of a source that holds nothing else counts too.
pub fn find_chart(files: &Files, path: &str) -> Option<String> {
    let is_chart = |directory: &str| files.get(&path::join(directory, "Chart.yaml")).is_some();
    if is_chart(path) {
        return Some(path.to_owned());
    }
    let (first, _) = files.iter().next()?.0.split_once('/')?;
    let is_packaged = path.is_empty() && is_chart(first) && files.beneath(first).count() == files.len();
    is_packaged.then(|| first.to_owned())
}

/// Applies the post-build steps to what [`render`] gave, sets the tests aside, and translates the hooks.
pub async fn finish(job: &Arc<Job>, mut manifests: Vec<Manifest>) -> Result<Vec<Manifest>, Error> {
    let tests = manifests.iter().filter(|manifest| hooks::is_test(&manifest.body)).cloned().collect();
    manifests.retain(|manifest| !hooks::is_never_delivered(&manifest.body));
    let (manifests, tests) = post_build::apply(job, manifests, tests).await?;
    job.outcome.lock().tests = hooks::translate_tests(tests);
    Ok(hooks::translate_hooks(manifests, job.revision()))
}

/// The chart's objects with their `helm.sh/` annotations still untranslated.
pub async fn render(job: &Arc<Job>, files: &Files, directory: &str) -> Result<Vec<Manifest>, Error> {
    {
        let mut outcome = job.outcome.lock();
        (outcome.repeatable, outcome.uses_revision) = (false, true);
    }
    // Before the turn is taken, so that a cluster that hangs holds up nobody else.
    let discovery = if job.request.cluster.is_some() { Some(job.discovery().await?) } else { None };
    let workspace = Workspace::new(job, HELM).await?;
    let chart = Files::from_pairs(files.beneath(directory).map(|(name, content)| (name, content.clone())))?;
    let chart = blocking({
        let job = job.clone();
        move || chart::prepare(&job, &chart)
    });
    workspace.write("source", chart.await?).await?;

    let mut command = workspace.command();
    // With an output directory Helm does not check the objects against the cluster. That check would fail on an
    // instance of one of the chart's own CRDs, and on every object that exists already.
    command.args(["template", "release", "./source", "--include-crds", "--output-dir=output/files", "--values=-"]);
    let values = tidewright_yaml::to_string(&job.values);
    let (output, refusal) = match discovery {
        Some(discovery) => {
            let gateway = Gateway::bind(job.clone(), discovery).await?;
            workspace.write("cluster", Files::from_pairs([("config", gateway.kube_config())])?).await?;
            command.args(["--dry-run=server", "--kubeconfig=cluster/config", "--qps=10000", "--burst-limit=10000"]);
            gateway.serve_during(workspace.run(command, values.as_bytes())).await
        }
        None => {
            command.args(job.request.kube_version.iter().map(|version| format!("--kube-version={version}")));
            (workspace.run(command, values.as_bytes()).await, None)
        }
    };
    let output = output?;
    if !output.status.success() {
        let kind = if refusal.is_some() { ErrorKind::Cluster } else { ErrorKind::Invalid };
        return Err(Error::new(kind, notes::with_own_name(&workspace.complaint(&output))));
    }
    let job = job.clone();
    blocking(move || read_output(&job, &workspace)).await
}

fn read_output(job: &Job, workspace: &Workspace) -> Result<Vec<Manifest>, Error> {
    let place = workspace.path().join("output/files");
    let limits = SourceLimits { bytes: job.renderer.limits.output_bytes as u64, entries: usize::MAX };
    let output = if place.exists() { Files::from_directory(&place, limits) } else { Ok(Files::default()) };
    let output = output.map_err(|error| if error.kind == ErrorKind::Limit { job.too_much_output() } else { error })?;
    if !output.iter().any(|(name, _)| name.ends_with(chart::RELEASE_TEMPLATE)) {
        let cause = "it hides the template that sets .Release; remove the pattern that matches `templates/tidewright`";
        return Err(Error::invalid(format!(".helmignore: {cause}")));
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
