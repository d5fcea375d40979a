//! Changes to rendered objects: variables first, then patches and images.

mod expand;
mod patches;
mod substitute;

use std::collections::BTreeMap;
use std::sync::Arc;

use tidewright_engine::{Conventions, Manifest};

use crate::job::{Job, blocking};
use crate::{Error, ErrorKind};
use patches::Patcher;

/// Changes the objects to deliver, and a chart's tests and rollback hooks. If those cannot be changed they are left out
/// with a warning, since no delivery depends on them.
pub async fn apply(
    job: &Arc<Job>,
    manifests: Vec<Manifest>,
    tests: Vec<Manifest>,
) -> Result<(Vec<Manifest>, Vec<Manifest>), Error> {
    // In Flux, a patch may hold variables.
    let (manifests, tests) = if job.request.conventions == Some(Conventions::Flux) {
        let (manifests, tests) = patched(job, manifests, tests).await?;
        (substituted(job, manifests).await?, without_faulty_tests(job, substituted(job, tests).await)?)
    } else {
        let manifests = substituted(job, manifests).await?;
        patched(job, manifests, without_faulty_tests(job, substituted(job, tests).await)?).await?
    };
    Ok((with_metadata(job, manifests), with_metadata(job, tests)))
}

async fn patched(
    job: &Arc<Job>,
    manifests: Vec<Manifest>,
    tests: Vec<Manifest>,
) -> Result<(Vec<Manifest>, Vec<Manifest>), Error> {
    let post_build = &job.request.post_build;
    if post_build.patches.is_empty() && post_build.images.is_empty() && post_build.renaming.is_empty() {
        return Ok((manifests, tests));
    }
    let mut patcher = Patcher::new(job, manifests.iter().chain(&tests));
    let manifests = patcher.patch(manifests).await?;
    Ok((manifests, without_faulty_tests(job, patcher.patch(tests).await)?))
}

fn with_metadata(job: &Job, mut manifests: Vec<Manifest>) -> Vec<Manifest> {
    let post_build = &job.request.post_build;
    for (section, entries) in [("labels", &post_build.labels), ("annotations", &post_build.annotations)] {
        for (key, value) in entries {
            let sections = manifests.iter_mut().filter_map(|manifest| manifest.metadata_mut(section));
            sections.for_each(|section| drop(section.insert(key.clone(), value.as_str().into())));
        }
    }
    manifests
}

async fn substituted(job: &Arc<Job>, mut manifests: Vec<Manifest>) -> Result<Vec<Manifest>, Error> {
    let post_build = &job.request.post_build;
    if post_build.substitute.is_empty() && post_build.substitute_from.iter().all(BTreeMap::is_empty) {
        return Ok(manifests);
    }
    let job = job.clone();
    let is_exempt = |manifest: &Manifest| manifest.mark("kustomize.toolkit.fluxcd.io/substitute") == "disabled";
    let heeds_exemptions = job.request.conventions == Some(Conventions::Flux);
    blocking(move || {
        let mut runs = manifests.split_mut(|manifest| heeds_exemptions && is_exempt(manifest));
        runs.try_for_each(|run| substitute::in_all(&job, run))?;
        Ok(manifests)
    })
    .await
}

fn without_faulty_tests(job: &Job, tests: Result<Vec<Manifest>, Error>) -> Result<Vec<Manifest>, Error> {
    match tests {
        Err(error) if error.kind == ErrorKind::Invalid => {
            job.warn(format!("the chart's rollback hooks and tests are left out: {error}"));
            Ok(Vec::new())
        }
        tests => tests,
    }
}
