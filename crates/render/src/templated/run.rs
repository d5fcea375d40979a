//! Runs the templates of one directory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use bytes::Bytes;
use tidewright_template::{Engine, ErrorKind as Cause, Value};
use tokio::runtime::Handle;

use super::config::{self, Config};
use super::findings::{self, Finding};
use super::functions::Host;
use super::ignore::{self, Ignore};
use crate::files::path;
use crate::job::{CancelOnDrop, Job, blocking};
use crate::{Error, ErrorKind, Files, Templating, values};

/// The functions by which one file changes the values that later ones see.
const MUTATORS: [&str; 6] = ["set", "unset", "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite"];
/// The functions by which an author stops a render.
const GUARDS: [&str; 4] = ["fail", "required", "mustLookup", "mustLocalLookup"];

struct Input {
    /// Relative to the directory, which is also what `include` calls it.
    name: String,
    output_name: String,
    content: Bytes,
    is_template: bool,
    has_actions: bool,
}

impl Input {
    fn has_action_with(&self, words: &[&str], config: &Config) -> bool {
        let ((opening, closing), text) = (config.delimiters(), String::from_utf8_lossy(&self.content));
        let actions = text.split(opening).skip(1).filter_map(|rest| rest.split(closing).next());
        let is_break = |character: char| character.is_whitespace() || "(|-=".contains(character);
        actions.flat_map(|action| action.split(is_break)).any(|word| words.contains(&word))
    }
}

/// A directory after templating. Names are relative to it.
pub struct Templated {
    /// One that failed is as it was.
    pub files: Files,
    pub findings: BTreeMap<String, Finding>,
}

pub async fn templates(job: &Arc<Job>, files: &Files, mut config: Config) -> Result<Templated, Error> {
    config.warnings.drain(..).for_each(|warning| job.warn(warning));
    let ignore_file = path::join(&config.directory, ignore::FILE_NAME);
    files.check_readable(&ignore_file)?;
    let ignore = Ignore::parse(&ignore_file, files.get(&ignore_file).map_or(&[], |content| content))?;
    let inputs = inputs(job, files, &config, &ignore)?;
    let gaps =
        files.gaps_beneath(&config.directory).filter(|(name, gap)| !ignore.covers_entry(name, gap.may_be_directory));
    let gaps: Vec<_> =
        gaps.map(|(name, gap)| (name.strip_suffix(&config.template_suffix).unwrap_or(name), gap.clone())).collect();
    // Plain manifests do not wait behind other owners' charts.
    let templated = if inputs.iter().any(|input| input.has_actions) {
        in_turn(job, files, config, inputs).await?
    } else {
        let files = Files::from_pairs(inputs.into_iter().map(|input| (input.output_name, input.content)))?;
        Templated { files, findings: BTreeMap::new() }
    };
    Ok(Templated { files: templated.files.with_gaps(gaps), ..templated })
}

async fn in_turn(job: &Arc<Job>, files: &Files, config: Config, inputs: Vec<Input>) -> Result<Templated, Error> {
    let turn = job.turn().await;
    let cancel = CancelOnDrop::default();
    let (job, files, cancelled, runtime) = (job.clone(), files.clone(), cancel.0.clone(), Handle::current());
    blocking(move || {
        let _turn = turn;
        let host = Host::new(&job, runtime, readable_files(&files, &config)).with_gaps(&files, &config.directory);
        evaluate(&job, &host, &config, inputs, cancelled)
    })
    .await
}

fn inputs(job: &Job, files: &Files, config: &Config, ignore: &Ignore) -> Result<Vec<Input>, Error> {
    let (opening, _) = config.delimiters();
    let mut inputs = Vec::new();
    for (name, content) in files.beneath(&config.directory) {
        if [config::FILE_NAME, ignore::FILE_NAME].contains(&name) || ignore.covers(name) {
            continue;
        }
        let stem = name.strip_suffix(&config.template_suffix).filter(|_| job.request.allows_templates(config.exists));
        // A binary file may hold the delimiter by chance.
        let text = stem.and_then(|_| tidewright_yaml::decode(content).ok());
        let with_actions = text.as_deref().filter(|text| text.contains(opening));
        tidewright_budget::take(with_actions.map_or(0, str::len))?;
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
) -> Result<Templated, Error> {
    let mut limits = tidewright_template::Limits::default();
    limits.time = limits.time.min(job.means.limits.time);
    limits.output_bytes = job.means.limits.output_bytes;
    let mut engine = Engine::new(&serde_json::Value::Null, limits);
    engine.set_values(typed(&values::combine([&config.values, &job.values])?, &job.request.exact_values));
    engine.cancel_on(cancelled);
    engine.set_delimiters(&config.left_delimiter, &config.right_delimiter);
    host.register(&mut engine);
    let mut run = Run { job, host, config, engine, unparsed: BTreeMap::new(), failed_helper: None };
    // Those without actions too, since another may include them.
    inputs.iter().filter(|input| input.is_template).try_for_each(|input| run.parse(input))?;
    let mut rendered = Vec::new();
    for mut input in inputs {
        rendered.push((run.render(&mut input)?, input));
    }
    let (mut outputs, mut findings) = (Vec::new(), BTreeMap::new());
    for (finding, input) in rendered {
        let finding = match (finding, &run.failed_helper) {
            (_, Some(error)) if input.has_actions => Some(Finding::Failed(error.clone())),
            (finding, _) => finding,
        };
        findings.extend(finding.map(|finding| (input.output_name.clone(), finding)));
        outputs.push((input.output_name, input.content));
    }
    Ok(Templated { files: Files::from_pairs(outputs)?, findings })
}

/// A file that fails does not end the run, since the build may have no use for it.
struct Run<'a> {
    job: &'a Job,
    host: &'a Host<'a>,
    config: &'a Config,
    engine: Engine<'a>,
    /// Each with whether it defines templates.
    unparsed: BTreeMap<String, (Error, bool)>,
    /// Of a file that stops the others on purpose, or changes their values. Without it their output is wrong.
    failed_helper: Option<Error>,
}

impl Run<'_> {
    fn is_meant(&self) -> bool {
        self.config.exists || self.job.request.templating != Templating::Unsaid
    }

    fn full_name(&self, name: &str) -> String {
        path::join(&self.config.directory, name)
    }

    fn parse(&mut self, input: &Input) -> Result<(), Error> {
        let Err(cause) = self.engine.parse(&input.name, &input.content) else { return Ok(()) };
        let (error, defines) = (self.failure(input, cause)?, input.has_action_with(&["define"], self.config));
        if self.is_meant() && (defines || input.has_action_with(&GUARDS, self.config)) {
            self.job.warn(format!("{error}; the build does without this file"));
        }
        self.unparsed.insert(input.name.clone(), (error, defines));
        Ok(())
    }

    /// Replaces the input's content by its output.
    fn render(&mut self, input: &mut Input) -> Result<Option<Finding>, Error> {
        if let Some((error, _)) = self.unparsed.get(&input.name) {
            return Ok(Some(Finding::Failed(error.clone())));
        } else if !input.has_actions {
            return Ok(None);
        }
        let rendered = match self.engine.render(&input.name) {
            Ok(rendered) => rendered,
            Err(cause) => return Ok(Some(Finding::Failed(self.failure(input, cause)?))),
        };
        tidewright_budget::take(rendered.output.len())?;
        self.job.outcome.lock().repeatable &= rendered.repeatable;
        let finding = match rendered.first_missing {
            _ if self.is_meant() => None,
            Some((file, line)) => Some(Finding::PrintedMissing(format!("{}:{line}", self.full_name(&file)))),
            None => Finding::of_change(&self.full_name(&input.name), &input.content, &rendered.output),
        };
        input.content = rendered.output.into();
        Ok(finding)
    }

    /// The error of this one file, or `Err` if it ends the whole render.
    fn failure(&mut self, input: &Input, mut cause: tidewright_template::Error) -> Result<Error, Error> {
        cause.file = self.full_name(&cause.file);
        let (mut message, kind) = (cause.to_string(), self.host.take_failure());
        if matches!(cause.kind, Cause::Limit | Cause::Cancelled) {
            return Err(Error::new(kind.unwrap_or(ErrorKind::Limit), message));
        } else if cause.kind == Cause::Evaluation && cause.message.ends_with(" is not defined") {
            let culprit = self.unparsed.iter().find(|(name, (_, defines))| *defines || cause.message.contains(*name));
            message.extend(culprit.map(|(_, (error, _))| format!("; perhaps because of {error}")));
        }
        let error = Error::new(kind.unwrap_or(ErrorKind::Invalid), message);
        let error = if self.is_meant() { error } else { findings::with_switch(self.job, error) };
        let is_guard = GUARDS.iter().any(|guard| cause.message.starts_with(&format!("{guard}: ")));
        if is_guard && self.is_meant() {
            return Err(error);
        } else if is_guard || input.has_action_with(&MUTATORS, self.config) {
            self.failed_helper.get_or_insert_with(|| error.clone());
        }
        Ok(error)
    }
}

/// See [`Request::exact_values`](crate::Request::exact_values).
fn typed(value: &serde_json::Value, exact: &serde_json::Value) -> Value {
    use serde_json::Value::{Array, Number, Object, String};
    match (value, exact) {
        (Number(_), Number(_)) => Value::from_json_with_integers(value),
        (String(_), String(encoded)) => Value::string(BASE64.decode(encoded).unwrap_or_default()),
        (Array(items), Array(_)) => {
            Value::list(items.iter().enumerate().map(|(at, item)| typed(item, &exact[at])).collect())
        }
        (Object(entries), Object(_)) => {
            Value::map(entries.iter().map(|(key, item)| (key.as_str(), typed(item, &exact[key]))))
        }
        _ => Value::from_json(value),
    }
}
