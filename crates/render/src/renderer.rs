//! The entry point: which renderer a source gets, and the steps around it.

use std::ffi::OsString;
use std::sync::Arc;

use tidewright_engine::Manifest;

use crate::files::path;
use crate::job::{Job, blocking};
use crate::means::{Limits, Means};
use crate::{Error, Rendered, Request, Templating, conventions, helm, parse_manifests, post_build, sops, templated};

impl Request {
    pub fn is_chart(&self) -> bool {
        crate::repository::chart_directory(&self.files, &self.path).is_some()
    }
}

/// Renders sources. Clones share the bound on concurrency.
#[derive(Clone, Default)]
pub struct Renderer(Means);

impl Renderer {
    pub fn new(limits: Limits) -> Self {
        Self(Means::new(limits))
    }

    /// Looks for `helm`, `kustomize` and `sops` in these directories, written like `PATH`, and not in `PATH`.
    pub fn with_search_path(self, search_path: impl Into<OsString>) -> Self {
        Self(Means { search_path: search_path.into(), ..self.0 })
    }

    /// Has the kernel keep programs to their own files, as far as [`crate::Confinement::available`] says.
    pub fn confined(self) -> Self {
        Self(Means { is_confined: true, ..self.0 })
    }

    /// Renders no chart by itself.
    pub fn always_running_helm(self) -> Self {
        Self(Means { always_runs_helm: true, ..self.0 })
    }

    /// Gives all manifests or an error, never a part of them. Dropping the future kills what it started and removes
    /// its temporary files.
    pub async fn render(&self, request: Request) -> Result<Rendered, Error> {
        let job = Arc::new(Job::new(self.0.clone(), request)?);
        match steps(&job).await {
            Ok(manifests) => Ok(job.finish(manifests)),
            Err(error) => Err(Error::new(error.kind, job.secrets.presentable(&error.message))),
        }
    }
}

async fn steps(job: &Arc<Job>) -> Result<Vec<Manifest>, Error> {
    let files = &job.request.files;
    // Whoever unpacked them may be long done, and the cache may have let go.
    tidewright_budget::take(files.size())?;
    let path = files.locate(&job.request.path)?;
    let chart = files.chart_at(&path);
    let is_selected = |name: &str| path::is_within(name, &path);
    let files = sops::decrypt_what_fits(job, files, is_selected).await?;
    files.check_readable(&path)?;
    let mut manifests = if let Some(chart) = &chart {
        helm::render(job, &files, chart).await?
    } else if let Some(mut content) = files.get(&path).cloned() {
        if job.request.templating == Templating::On {
            content = templated::render_file(job, &path, content).await?;
        }
        job.check_output_size(content.len())?;
        blocking(move || parse_manifests(&path, &content)).await?
    } else {
        templated::render(job, files, &path).await?
    };
    for manifest in manifests.iter().filter(|manifest| manifest.body["sops"]["mac"].is_string()) {
        job.warn(format!("{} is encrypted with SOPS and was not decrypted", manifest.origin));
    }
    conventions::prepare(job, &mut manifests);
    let manifests = match chart {
        Some(_) => helm::finish(job, manifests).await?,
        None => post_build::apply(job, manifests, Vec::new()).await?.0,
    };
    conventions::translate(job, manifests)
}
