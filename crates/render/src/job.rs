//! What the steps of one render share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde_json::Value;
use tidewright_budget::Share;
use tidewright_engine::Manifest;
use tokio::sync::OnceCell;

use crate::cluster::{self, Discovery, Target};
use crate::error::size;
use crate::files::path;
use crate::means::Means;
use crate::secrets::Secrets;
use crate::{Cluster, Error, ErrorKind, Rendered, Request, values};

pub struct Job {
    pub means: Means,
    pub request: Request,
    /// The request's layers of values, merged.
    pub values: Value,
    pub secrets: Secrets,
    /// The result so far, without its manifests.
    pub outcome: Mutex<Rendered>,
    discovery: OnceCell<Arc<Discovery>>,
}

impl Job {
    pub fn new(means: Means, request: Request) -> Result<Self, Error> {
        let of_files =
            request.values_files.iter().map(|name| values_file(&request, name)).collect::<Result<Vec<_>, _>>()?;
        let values = values::combine(of_files.iter().chain(&request.values_from).chain([&request.values]))?;
        let secrets = request.secrets();
        let outcome = Mutex::new(Rendered { repeatable: true, ..Rendered::default() });
        Ok(Self { means, request, values, secrets, outcome, discovery: OnceCell::new() })
    }

    pub fn finish(&self, manifests: Vec<Manifest>) -> Rendered {
        Rendered { manifests, values: self.values.clone(), mask: self.secrets.to_mask(), ..self.outcome.lock().clone() }
    }

    pub fn revision(&self) -> i64 {
        self.request.revision.max(1)
    }

    pub fn warn(&self, warning: String) {
        let (warning, mut outcome) = (self.secrets.presentable(&warning), self.outcome.lock());
        if !outcome.warnings.contains(&warning) {
            outcome.warnings.push(warning);
        }
    }

    /// Waits until a program or a template may run. A holder must not ask again, or all could wait for each other.
    pub async fn turn(&self) -> Share {
        let tenant = self.request.component.as_ref().and_then(|component| component["metadata"]["namespace"].as_str());
        tidewright_budget::waiting(self.means.turns.take(&tenant.unwrap_or_default().into(), 1)).await
    }

    pub fn check_output_size(&self, bytes: usize) -> Result<(), Error> {
        if bytes > self.means.limits.output_bytes { Err(self.too_much_output()) } else { Ok(()) }
    }

    pub fn too_much_output(&self) -> Error {
        let limit = size(self.means.limits.output_bytes as u64);
        Error::limit(format!("the manifests are larger than the limit of {limit}"))
    }

    pub async fn discovery(&self) -> Result<Arc<Discovery>, Error> {
        self.outcome.lock().used_discovery = true;
        let cluster = self.cluster()?;
        self.discovery.get_or_try_init(|| self.in_time("its list of kinds", cluster.discovery())).await.cloned()
    }

    /// Reads for a lookup. What a Secret holds is masked from then on.
    pub async fn look_up(&self, target: Target<'_>, path: &str) -> Result<Option<Value>, Error> {
        {
            let mut outcome = self.outcome.lock();
            (outcome.used_lookup, outcome.repeatable) = (true, false);
        }
        let found = self.in_time(path, self.cluster()?.get(target, path)).await?;
        if let Some(found) = &found {
            cluster::objects_in(found).for_each(|object| self.secrets.add_object(&object));
        }
        Ok(found)
    }

    fn cluster(&self) -> Result<&dyn Cluster, Error> {
        let cluster = self.request.cluster.as_deref();
        cluster.ok_or_else(|| Error::new(ErrorKind::NeedsCluster, "this needs a cluster, and there is none"))
    }

    async fn in_time<T>(&self, what: &str, answer: impl Future<Output = Result<T, String>>) -> Result<T, Error> {
        let time = self.means.limits.time;
        let answer = tokio::time::timeout(time, answer).await.unwrap_or_else(|_| Err(format!("no answer in {time:?}")));
        answer.map_err(|cause| Error::new(ErrorKind::Cluster, format!("cannot ask the cluster for {what}: {cause}")))
    }
}

fn values_file(request: &Request, name: &str) -> Result<Value, Error> {
    let directory = request.files.locate(&request.path)?;
    let directory = request.files.chart_at(&directory).unwrap_or(directory);
    let place = name.strip_prefix('/').map_or_else(|| path::resolve(&directory, name), |name| path::resolve("", name));
    let content = place.and_then(|place| request.files.get(&place));
    values::parse_values(
        name,
        content.ok_or_else(|| Error::invalid(format!("valuesFiles: {name} is not in the source")))?,
    )
}

/// Keeps parsing and file access off the threads that serve other owners.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Result<T, Error> {
    tidewright_budget::blocking(work).await.map_err(|_| Error::host("render", "the worker thread stopped"))?
}

/// Tells work on another thread that nobody waits for it any more.
#[derive(Default)]
pub struct CancelOnDrop(pub Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
