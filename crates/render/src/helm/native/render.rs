//! One render, from the prepared files to the objects.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde_json::Value as Json;
use tidewright_engine::Manifest;
use tidewright_template::{Engine, ErrorKind as Cause, Limits, Map, MapType, Value};
use tidewright_yaml::Budget;
use tokio::runtime::Handle;

use super::doubt::{Result, Stop, doubt, ensure};
use super::lookup::look_up;
use super::metadata::is_within;
use super::scope::Scopes;
use super::tree::Chart;
use super::{dependencies, documents, schema};
use crate::files::path::base_name;
use crate::helm::chart::{Entry, is_definition};
use crate::helm::view::View;
use crate::helm::{kinds, notes};
use crate::job::Job;
use crate::{Discovery, Error, parse_one_of_many};

/// Well above what large charts take. One that takes more goes to Helm, whose process has the wider limits.
const STEPS: u64 = 3_000_000;
const MEMORY_BYTES: usize = 48 << 20;
/// Helm refuses a template that includes itself more than 1,000 times.
const DEPTH: usize = 1000;

/// Blocks. `cluster` is `None` if the request has none.
pub fn render(
    job: &Arc<Job>,
    files: &[(String, Entry)],
    cluster: Option<Arc<Discovery>>,
    (runtime, cancelled): (&Handle, Arc<AtomicBool>),
) -> Result<Vec<Manifest>> {
    let mut chart = Chart::read(files, &job.values)?;
    let (range, version) =
        (&chart.metadata.kube_version, cluster.as_ref().and_then(|it| it.version["gitVersion"].as_str()));
    ensure(range.is_empty() || version.is_some_and(|it| is_within(it, range)), "its kubeVersion may not be met")?;
    ensure(!chart.metadata.is_library(), "it is a library")?;
    ensure(cluster.is_some() || job.request.kube_version.is_none(), "a version of Kubernetes is given")?;
    let given = job.values.as_object().ok_or_else(|| doubt("the values are not a map"))?;
    let values = Json::Object(dependencies::resolve(&mut chart, given)?);
    check_schemas(&chart, &values)?;

    let (charts, mut budget) = (chart.all(chart.name().to_owned()), Budget::default());
    let mut objects = if job.request.skip_crds { BTreeMap::new() } else { definitions(&charts, &mut budget)? };
    let view = cluster.map(|cluster| {
        let coming = objects.values().flatten().flat_map(|it| kinds::lacking(&cluster, &it.body)).collect();
        View::new(job.clone(), cluster, coming)
    });
    let run = Run { job, view: view.as_ref(), runtime, cancelled, failure: Cell::default() };
    let mut text_of_notes = None;
    for (name, output) in run.templates(&chart, &charts, &values)? {
        text_of_notes = notes::read(&name, &output).or(text_of_notes);
        if !name.ends_with("NOTES.txt") {
            objects.insert(name.clone(), documents::objects(&name, &output, &mut budget)?);
        }
    }
    job.outcome.lock().notes = text_of_notes.filter(|notes| !notes.trim().is_empty());
    let named =
        |(name, all): (String, Vec<Manifest>)| all.into_iter().map(move |it| Manifest { origin: name.clone(), ..it });
    Ok(objects.into_iter().flat_map(named).collect())
}

fn check_schemas(chart: &Chart, values: &Json) -> Result<()> {
    tidewright_budget::check()?;
    chart.schema.iter().try_for_each(|text| schema::check(text, values))?;
    chart.subcharts.iter().try_for_each(|subchart| check_schemas(subchart, &values[subchart.name()]))
}

fn definitions(charts: &[(String, &Chart)], budget: &mut Budget) -> Result<BTreeMap<String, Vec<Manifest>>> {
    let files = charts.iter().flat_map(|(path, chart)| chart.files.iter().map(move |file| (path, file)));
    let read = |(path, (name, content)): (&String, &(String, bytes::Bytes))| {
        let text = str::from_utf8(content).ok().filter(|text| !text.contains('\0'));
        let objects = text.and_then(|text| parse_one_of_many(name, format!("{text}\n").as_bytes(), budget).ok());
        Ok((format!("{path}/{name}"), objects.ok_or_else(|| doubt(format!("{name} cannot be read")))?))
    };
    files.filter(|(_, (name, _))| is_definition(name)).map(read).collect()
}

struct Run<'a> {
    job: &'a Job,
    view: Option<&'a View>,
    runtime: &'a Handle,
    cancelled: Arc<AtomicBool>,
    /// Of a lookup. The engine knows it only as text.
    failure: Cell<Option<Error>>,
}

impl Run<'_> {
    fn engine(&self) -> Engine<'_> {
        let allowed = self.job.means.limits;
        let memory_bytes = MEMORY_BYTES.min(allowed.memory_bytes as usize / 4);
        // The CRDs and Helm's remarks count too, so near the limit only Helm can tell.
        let output_bytes = allowed.output_bytes / 2;
        let limits = Limits { steps: STEPS, time: allowed.time, output_bytes, memory_bytes, depth: DEPTH };
        let mut engine = Engine::new(&Json::Null, limits);
        engine.stand_in_for_helm();
        engine.cancel_on(self.cancelled.clone());
        engine.register("lookup", |arguments| {
            look_up(self.view, self.runtime, arguments).map_err(|stop| match stop {
                Stop::Doubt(reason) => reason,
                Stop::Failed(error) => {
                    self.failure.set(Some(error.clone()));
                    error.message
                }
            })
        });
        engine
    }

    fn stop(&self, cause: tidewright_template::Error) -> Stop {
        match self.failure.take() {
            Some(error) => Stop::Failed(Error::new(error.kind, notes::with_own_name(&cause.to_string()))),
            None if cause.kind == Cause::Cancelled => Stop::Failed(Error::limit(cause.message)),
            None => doubt(cause),
        }
    }

    /// The output of each template, by its name.
    fn templates(&self, root: &Chart, charts: &[(String, &Chart)], values: &Json) -> Result<Vec<(String, Vec<u8>)>> {
        let mut engine = self.engine();
        let scopes = Scopes::of_all(&engine, root, values, self.view.map(|view| view.discovery.clone()));
        let mut templates = Vec::new();
        for ((path, chart), scope) in charts.iter().zip(&scopes) {
            let counted = chart.templates.iter().filter(|(name, _)| !chart.metadata.is_library() || is_partial(name));
            templates.extend(counted.map(|(name, text)| (format!("{path}/{name}"), text, path, scope)));
        }
        // The last definition of a name wins, and a template sees what those before it have changed.
        templates.sort_by_cached_key(|(name, ..)| Reverse((name.matches('/').count(), name.clone())));
        templates.iter().try_for_each(|(name, text, ..)| engine.parse(name, text)).map_err(|cause| self.stop(cause))?;
        let mut outputs = Vec::new();
        for (name, _, path, scope) in templates.into_iter().filter(|(name, ..)| !is_partial(name)) {
            let place = [("Name", name.as_str().into()), ("BasePath", format!("{path}/templates").into())];
            engine.set(scope, "Template", Value::Map(Map::of(MapType::Values, place)));
            engine.set_values(Value::Map(scope.clone()));
            let output = engine.render(&name).map_err(|cause| self.stop(cause))?.output;
            tidewright_budget::take(output.len())?;
            outputs.push((name, output));
        }
        Ok(outputs)
    }
}

fn is_partial(name: &str) -> bool {
    base_name(name).starts_with('_')
}
