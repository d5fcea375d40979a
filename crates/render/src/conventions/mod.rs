//! The annotations of other tools, said in ours. One of ours that an object already has is kept.

mod argo;
mod flux;
mod marks;

use tidewright_engine::annotations::DELETE_POLICY;
use tidewright_engine::{Conventions, Manifest};

use self::marks::{annotate, name_of};
use crate::Error;
use crate::job::Job;

/// Comes before the post-build steps, and [`translate`] after them.
pub fn prepare(job: &Job, manifests: &mut [Manifest]) {
    if job.request.conventions == Some(Conventions::ArgoCD) {
        manifests.iter_mut().for_each(argo::name_hook);
    }
}

pub fn translate(job: &Job, mut manifests: Vec<Manifest>) -> Result<Vec<Manifest>, Error> {
    let Some(conventions) = job.request.conventions else { return Ok(manifests) };
    let mut untranslated = |manifest: &Manifest, what: &str| {
        let warning = job.secrets.presentable(&format!("{}: {what}", name_of(manifest)));
        job.warn(warning.clone());
        job.outcome.lock().untranslated.push(warning);
    };
    if conventions == Conventions::ArgoCD {
        return argo::translate(manifests, &mut untranslated);
    }
    for manifest in &mut manifests {
        if manifest.is_in_crds_folder() {
            annotate(manifest, DELETE_POLICY, "orphan");
        }
        if conventions == Conventions::Flux {
            flux::translate(manifest, &mut untranslated);
        }
    }
    Ok(manifests)
}
