//! The entry point: which renderer a source gets, and the steps around it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tidewright_engine::{Manifest, Mask};

use crate::files::path;
use crate::job::{Job, blocking};
use crate::turns::Turns;
use crate::{Cluster, Error, Files, PostBuild, helm, parse_manifests, post_build, sops, templated};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For each run of a program and each request to a cluster; templates get at most this. Waiting for a turn is free.
    pub time: Duration,
    /// The text of all manifests.
    pub output_bytes: usize,
    /// For each program that is run. Enforced on Linux.
    pub memory_bytes: u64,
    /// Programs and template runs at one time, over all renders. The Components of one namespace get all but one.
    pub concurrency: usize,
}

impl Default for Limits {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            time: Duration::from_secs(60),
            output_bytes: 32 << 20,
            memory_bytes: 1 << 30,
            concurrency: cores.clamp(4, 8),
        }
    }
}

/// All that a render depends on. There is no `Debug`, since much of it is secret.
#[derive(Clone, Default)]
pub struct Request {
    pub files: Files,
    /// The directory to render; empty for the root. A file named here is a template only with [`Templating::On`].
    pub path: String,
    /// The files came as one package, not as the copy of a directory. If that is a chart, `.helmignore` has been applied.
    pub is_package: bool,
    /// The release name.
    pub name: String,
    /// Given to charts and templates. Objects without a namespace stay without one.
    pub namespace: String,
    /// Values that came from Secrets, lowest first. They are masked in errors.
    pub values_from: Vec<Value>,
    /// The highest values: a map, or `null` for none.
    pub values: Value,
    /// Those leaves of `values`, in the same places, that JSON cannot express. A number here is an `int64`, where all
    /// others are floats. A string here is base64, and stands for its bytes.
    pub exact_values: Value,
    /// Counts from 1, which is the install; 0 is taken as 1.
    pub revision: i64,
    pub component_digest: String,
    /// The Component as JSON, if the owner is one.
    pub component: Option<Value>,
    /// The entries of the decryption Secret: `*.agekey` and `*.asc`. Without any, nothing is decrypted.
    pub decryption_keys: BTreeMap<String, Vec<u8>>,
    pub post_build: PostBuild,
    pub templating: Templating,
    /// Leaves a chart's `crds/` out.
    pub skip_crds: bool,
    /// Asked only when a chart or a template needs it.
    pub cluster: Option<Arc<dyn Cluster>>,
    /// The version that a chart sees when there is no cluster.
    pub kube_version: Option<String>,
}

/// Whether `{{ }}` outside charts is meant as a template.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Templating {
    /// A directory is templated, but unless it has a configuration, the user hears of what that changes.
    #[default]
    Unsaid,
    /// The user gave values, so a directory is templated.
    Implied,
    /// A single file is templated too.
    On,
    Off,
}

impl Templating {
    pub fn new(switch: Option<bool>, has_values: bool) -> Self {
        match switch {
            Some(true) => Self::On,
            Some(false) => Self::Off,
            None if has_values => Self::Implied,
            None => Self::Unsaid,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Rendered {
    pub manifests: Vec<Manifest>,
    /// A chart's test hooks, with their waves and policies. One that is another kind of hook too is in `manifests` also.
    pub tests: Vec<Manifest>,
    /// A chart's `NOTES.txt`, without those of its subcharts. It is not masked.
    pub notes: Option<String>,
    /// False for a chart, and for templates that used randomness, the clock or a lookup. Such a result must be kept.
    pub repeatable: bool,
    /// Objects were read from a cluster.
    pub used_lookup: bool,
    /// The cluster's version or its list of kinds was used.
    pub used_discovery: bool,
    /// The result may depend on the request's `revision`, `component_digest` or `component`.
    pub uses_revision: bool,
    /// What was passed over, for the user to see.
    pub warnings: Vec<String>,
    /// The secret values that went into the manifests.
    pub mask: Mask,
}

impl Request {
    pub fn is_chart(&self) -> bool {
        self.files.locate(&self.path).is_ok_and(|path| helm::find_chart(&self.files, &path).is_some())
    }
}

/// Renders sources. Clones share the bound on concurrency.
#[derive(Clone)]
pub struct Renderer {
    pub(crate) limits: Limits,
    pub(crate) turns: Arc<Turns>,
    pub(crate) search_path: OsString,
}

impl Default for Renderer {
    fn default() -> Self {
        Self::new(Limits::default())
    }
}

impl Renderer {
    pub fn new(limits: Limits) -> Self {
        let turns = Arc::new(Turns::new(limits.concurrency));
        Self { limits, turns, search_path: std::env::var_os("PATH").unwrap_or_default() }
    }

    /// Looks for `helm`, `kustomize` and `sops` in these directories, written like `PATH`, and not in `PATH`.
    pub fn with_search_path(self, search_path: impl Into<OsString>) -> Self {
        Self { search_path: search_path.into(), ..self }
    }

    /// Gives all manifests or an error, never a part of them. Dropping the future kills what it started and removes
    /// its temporary files.
    pub async fn render(&self, request: Request) -> Result<Rendered, Error> {
        let job = Arc::new(Job::new(self.clone(), request)?);
        match steps(&job).await {
            Ok(manifests) => Ok(job.finish(manifests)),
            Err(error) => Err(Error::new(error.kind, job.secrets.presentable(&error.message))),
        }
    }
}

async fn steps(job: &Arc<Job>) -> Result<Vec<Manifest>, Error> {
    let files = &job.request.files;
    let path = files.locate(&job.request.path)?;
    let chart = helm::find_chart(files, &path);
    let is_selected = |name: &str| path::is_within(name, &path);
    let files = sops::decrypt_what_fits(job, files, is_selected).await?;
    files.check_readable(&path)?;
    let manifests = if let Some(chart) = &chart {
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
    match chart {
        Some(_) => helm::finish(job, manifests).await,
        None => Ok(post_build::apply(job, manifests, Vec::new()).await?.0),
    }
}
