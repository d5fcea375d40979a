//! Runs the templates of one directory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use tidewright_template::Engine;
use tokio::runtime::Handle;

use super::config::{self, Config};
use super::functions::Host;
use super::ignore::{self, Ignore};
use crate::files::path;
use crate::job::{Job, blocking};
use crate::{Error, ErrorKind, Files, values};

struct Input {
    /// Relative to the directory, which is also what `include` calls it.
    name: String,
    output_name: String,
    content: Bytes,
    is_template: bool,
    has_actions: bool,
}

/// The directory's files after templating, named relative to it.
pub async fn templates(job: &Arc<Job>, files: &Files, mut config: Config) -> Result<Files, Error> {
    config.warnings.drain(..).for_each(|warning| job.warn(warning));
    let inputs = inputs(job, files, &config)?;
    // Plain manifests do not wait behind other owners' charts.
    if !inputs.iter().any(|input| input.has_actions) {
        return Files::from_pairs(inputs.into_iter().map(|input| (input.output_name, input.content)));
    }
    let turn = job.turn().await?;
    let cancel = CancelOnDrop::default();
    let (job, files, cancelled, runtime) = (job.clone(), files.clone(), cancel.0.clone(), Handle::current());
    blocking(move || {
        let _turn = turn;
        let host = Host::new(&job, runtime, readable_files(&files, &config));
        evaluate(&job, &host, &config, inputs, cancelled)
    })
    .await
}

#[derive(Default)]
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn inputs(job: &Job, files: &Files, config: &Config) -> Result<Vec<Input>, Error> {
    let ignore_file = path::join(&config.directory, ignore::FILE_NAME);
    let ignore = Ignore::parse(&ignore_file, files.get(&ignore_file).map_or(&[], |content| content))?;
    let opening = if config.left_delimiter.is_empty() { "{{" } else { &config.left_delimiter };
    let mut inputs = Vec::new();
    for (name, content) in files.beneath(&config.directory) {
        if [config::FILE_NAME, ignore::FILE_NAME].contains(&name) || ignore.covers(name) {
            continue;
        }
        let stem = name.strip_suffix(&config.template_suffix).filter(|_| !job.request.no_template);
        // A binary file may hold the delimiter by chance.
        let text = stem.and_then(|_| tidewright_yaml::decode(content).ok());
        let with_actions = text.as_deref().filter(|text| text.contains(opening));
        inputs.push(Input {
            name: name.to_owned(),
            output_name: stem.unwrap_or(name).to_owned(),
            content: with_actions.map_or_else(|| content.clone(), |text| text.to_owned().into()),
            is_template: text.is_some(),
            has_actions: with_actions.is_some(),
        });
    }
    Ok(inputs)
}

/// What the file functions see: all of the directory, and the included files under the paths they were included by.
fn readable_files(files: &Files, config: &Config) -> BTreeMap<String, Bytes> {
    let mut readable: BTreeMap<_, _> =
        files.beneath(&config.directory).map(|(name, content)| (name.to_owned(), content.clone())).collect();
    for (written, found) in &config.included_files {
        let written = written.trim_end_matches('/');
        readable.extend(files.get(found).map(|content| (written.to_owned(), content.clone())));
        readable.extend(files.beneath(found).map(|(name, content)| (path::join(written, name), content.clone())));
    }
    readable
}

fn evaluate(
    job: &Job,
    host: &Host,
    config: &Config,
    inputs: Vec<Input>,
    cancelled: Arc<AtomicBool>,
) -> Result<Files, Error> {
    let mut limits = tidewright_template::Limits::default();
    limits.time = limits.time.min(job.renderer.limits.time);
    limits.output_bytes = job.renderer.limits.output_bytes;
    let mut engine = Engine::new(&values::combine([&config.values, &job.values])?, limits);
    engine.cancel_on(cancelled);
    engine.set_delimiters(&config.left_delimiter, &config.right_delimiter);
    host.register(&mut engine);
    let failed = |mut error: tidewright_template::Error| {
        error.file = path::join(&config.directory, &error.file);
        let is_limit = error.kind == tidewright_template::ErrorKind::Limit;
        let kind = host.failure().unwrap_or(if is_limit { ErrorKind::Limit } else { ErrorKind::Invalid });
        Error::new(kind, error.to_string())
    };
    // Those without actions too, since another may include them.
    for input in inputs.iter().filter(|input| input.is_template) {
        engine.parse(&input.name, &input.content).map_err(failed)?;
    }
    let mut outputs = Vec::new();
    for mut input in inputs {
        if input.has_actions {
            let rendered = engine.render(&input.name).map_err(failed)?;
            job.outcome.lock().repeatable &= rendered.repeatable;
            input.content = rendered.output.into();
        }
        outputs.push((input.output_name, input.content));
    }
    Files::from_pairs(outputs)
}
