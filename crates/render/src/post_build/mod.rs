//! Changes to rendered objects: variables first, then patches and images.

mod expand;
mod patches;
mod substitute;

use std::collections::BTreeMap;
use std::sync::Arc;

use tidewright_engine::Manifest;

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
    let manifests = substituted(job, manifests).await?;
    let tests = without_faulty_tests(job, substituted(job, tests).await)?;
    let post_build = &job.request.post_build;
    if post_build.patches.is_empty() && post_build.images.is_empty() {
        return Ok((manifests, tests));
    }
    let mut patcher = Patcher::new(job, manifests.iter().chain(&tests));
    let manifests = patcher.patch(manifests).await?;
    Ok((manifests, without_faulty_tests(job, patcher.patch(tests).await)?))
}

async fn substituted(job: &Arc<Job>, mut manifests: Vec<Manifest>) -> Result<Vec<Manifest>, Error> {
    let post_build = &job.request.post_build;
    if post_build.substitute.is_empty() && post_build.substitute_from.iter().all(BTreeMap::is_empty) {
        return Ok(manifests);
    }
    let job = job.clone();
    blocking(move || substitute::in_all(&job, &mut manifests).map(|()| manifests)).await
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
