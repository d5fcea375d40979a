//! Charts, rendered as `helm template` renders them.

mod chart;
mod first_template;
mod gateway;
mod hooks;
mod ignore;
mod kinds;
mod native;
mod notes;
mod ownership;
mod program;
mod view;

use std::sync::Arc;

use tidewright_engine::Manifest;
use tokio::runtime::Handle;

use crate::files::path;
use crate::job::{CancelOnDrop, Job, blocking};
use crate::process::version_of;
use crate::program::HELM;
use crate::{Error, Files, Rendered, post_build};
pub use ignore::{FILE_NAME as IGNORE_FILE, Ignore};
use native::{STANDS_IN_FOR, Stop};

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
    let stands_in = stands_in(job).await?;
    let (turn, cancel) = (job.turn().await, CancelOnDrop::default());
    let attempt = blocking({
        let (job, files, directory, discovery) = (job.clone(), files.clone(), directory.to_owned(), discovery.clone());
        let (runtime, cancelled) = (Handle::current(), cancel.0.clone());
        move || {
            let _turn = turn;
            let files = chart::select(&job, &files, &directory)?;
            let chart = chart::prepare(&job, &files)?;
            let native = stands_in.and_then(|()| native::render(&job, &chart.files, discovery, (&runtime, cancelled)));
            Ok((native, files, chart))
        }
    });
    match attempt.await? {
        (Ok(manifests), ..) => Ok(manifests),
        (Err(Stop::Failed(error)), ..) => Err(error),
        (Err(Stop::Doubt(reason)), files, chart) => {
            tidewright_budget::check()?;
            let reason = job.secrets.presentable(&reason);
            tracing::debug!("helm renders the chart: {reason}");
            job.outcome.lock().left_to_helm = Some(reason);
            program::render(job, (files, chart), discovery).await
        }
    }
}

/// The result must be that of the Helm that is installed, so Helm is needed even where it is not run.
async fn stands_in(job: &Arc<Job>) -> Result<Result<(), Stop>, Error> {
    Ok(match job.means.always_runs_helm {
        true => Err(Stop::Doubt("that was asked for".into())),
        false if version_of(job, HELM).await?.as_deref() == Some(STANDS_IN_FOR) => Ok(()),
        false => Err(Stop::Doubt(format!("its version is not {STANDS_IN_FOR}"))),
    })
}
