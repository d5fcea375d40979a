//! The template functions that reach beyond the values: to files, the owner and the cluster.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use regex::Regex;
use tidewright_notation::glob::{self, Dialect};
use tidewright_template::{Engine, Value};
use tokio::runtime::Handle;

use super::component;
use crate::cluster::{ApiResource, ApiResourceList, Target, escape, group_version_path, is_segment, objects_in};
use crate::files::{Gap, path};
use crate::job::Job;
use crate::{Error, ErrorKind, Files};

pub struct Host<'j> {
    job: &'j Job,
    runtime: Handle,
    files: BTreeMap<String, Bytes>,
    gaps: Vec<(String, Gap)>,
    /// By cluster and `apiVersion`.
    resource_lists: RefCell<HashMap<(String, String), ApiResourceList>>,
    failure: Cell<Option<ErrorKind>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Lookup {
    One,
    Required,
    List,
}

impl<'j> Host<'j> {
    pub fn new(job: &'j Job, runtime: Handle, files: BTreeMap<String, Bytes>) -> Self {
        Self { job, runtime, files, gaps: Vec::new(), resource_lists: RefCell::default(), failure: Cell::default() }
    }

    /// The file functions fail where they would meet one of the directory's gaps, which must not look like absence.
    pub fn with_gaps(self, files: &Files, directory: &str) -> Self {
        Self { gaps: files.gaps_beneath(directory).map(|(name, gap)| (name.to_owned(), gap.clone())).collect(), ..self }
    }

    fn refuse_gaps(&self, is_met: impl Fn(&str, &Gap) -> bool) -> Result<(), Error> {
        self.gaps.iter().find(|(name, gap)| is_met(name, gap)).map_or(Ok(()), |(_, gap)| Err(gap.error.clone()))
    }

    /// The kind of the last error that one of these functions returned, which the engine knows only as text.
    pub fn take_failure(&self) -> Option<ErrorKind> {
        self.failure.take()
    }

    pub fn register<'f>(&'f self, engine: &mut Engine<'f>) {
        let (job, request) = (self.job, &self.job.request);
        self.add(engine, "name", move |[]| Ok(request.name.as_str().into()));
        self.add(engine, "namespace", move |[]| Ok(request.namespace.as_str().into()));

        let of_revision = move |value: Value| {
            job.outcome.lock().uses_revision = true;
            Ok(value)
        };
        self.add(engine, "componentRevision", move |[]| of_revision(Value::int64(job.revision())));
        self.add(engine, "componentDigest", move |[]| of_revision(request.component_digest.as_str().into()));
        self.add(engine, "component", move |[]| {
            let component = request.component.as_ref().ok_or_else(|| Error::invalid("the owner is not a Component"))?;
            of_revision(component::component(component))
        });

        self.add(engine, "existsFile", |[name]| {
            self.refuse_gaps(|gap, _| path::is_within(name, gap))?;
            Ok(self.files.contains_key(name).into())
        });
        self.add(engine, "readFile", |[name]| {
            self.refuse_gaps(|gap, _| path::is_within(name, gap))?;
            let content = self.files.get(name).ok_or_else(|| Error::invalid(format!("there is no file {name:?}")))?;
            Ok(Value::bytes(content.to_vec()))
        });
        self.add(engine, "listFiles", |[pattern]| {
            let fixed_start = pattern.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default();
            let may_lead_into = |name: &str| name.starts_with(fixed_start) || fixed_start.starts_with(name);
            let pattern = Regex::new(&format!("^{}$", glob::to_regex(pattern, Dialect::FileList)));
            let pattern = pattern.map_err(|_| Error::invalid("the pattern is malformed"))?;
            self.refuse_gaps(|name, gap| pattern.is_match(name) || gap.may_be_directory && may_lead_into(name))?;
            Ok(Value::strings(self.files.keys().filter(|name| pattern.is_match(name)).cloned()))
        });

        self.add(engine, "kubernetesVersion", move |[]| {
            Ok(component::version(&self.runtime.block_on(job.discovery())?.version))
        });
        self.add(engine, "apiResources", move |[]| {
            Ok(component::resource_lists(&self.runtime.block_on(job.discovery())?.lists))
        });

        for (lookup, [destination, local, elsewhere]) in [
            (Lookup::One, ["lookup", "localLookup", "lookupWithKubeConfig"]),
            (Lookup::Required, ["mustLookup", "mustLocalLookup", "mustLookupWithKubeConfig"]),
            (Lookup::List, ["lookupList", "localLookupList", "lookupListWithKubeConfig"]),
        ] {
            self.add(engine, destination, move |arguments| self.look_up(lookup, Target::Destination, arguments));
            self.add(engine, local, move |arguments| self.look_up(lookup, Target::Local, arguments));
            self.add(engine, elsewhere, move |[api_version, kind, namespace, name, kube_config]| {
                job.secrets.add(kube_config);
                self.look_up(lookup, Target::KubeConfig(kube_config), [api_version, kind, namespace, name])
            });
        }
    }

    /// Registers a function of `N` strings.
    fn add<'f, const N: usize>(
        &'f self,
        engine: &mut Engine<'f>,
        name: &str,
        function: impl Fn([&str; N]) -> Result<Value, Error> + 'f,
    ) {
        engine.register(name, move |arguments| {
            let mut texts = Vec::new();
            for (index, argument) in arguments.iter().enumerate() {
                let wrong_type = || format!("argument {} must be a string, not {}", index + 1, argument.type_name());
                texts.push(argument.as_str().ok_or_else(wrong_type)?);
            }
            let texts = texts.try_into().map_err(|_| format!("takes {N} arguments, not {}", arguments.len()))?;
            function(texts).map_err(|error| {
                self.failure.set(Some(error.kind));
                error.message
            })
        });
    }

    /// The last argument is a name, or for a list a label selector.
    fn look_up(
        &self,
        lookup: Lookup,
        target: Target,
        [api_version, kind, namespace, last]: [&str; 4],
    ) -> Result<Value, Error> {
        let resource = self.resource(target, api_version, kind)?;
        let segment = |what: &str, text: &str| match is_segment(text) {
            true => Ok(escape(text)),
            false => Err(Error::invalid(format!("the {what} is empty or not valid"))),
        };
        let mut path = group_version_path(api_version);
        if resource.namespaced && !(lookup == Lookup::List && namespace.is_empty()) {
            path += &format!("/namespaces/{}", segment("namespace", namespace)?);
        }
        path += &format!("/{}", segment("resource", &resource.name)?);
        match lookup {
            Lookup::List if last.is_empty() => {}
            Lookup::List => path += &format!("?labelSelector={}", escape(last)),
            Lookup::One | Lookup::Required => path += &format!("/{}", segment("name", last)?),
        }
        match (lookup, self.runtime.block_on(self.job.look_up(target, &path))?) {
            (Lookup::List, found) => Ok(Value::list(
                found.iter().flat_map(objects_in).map(|object| Value::from_json_with_integers(&object)).collect(),
            )),
            (_, Some(object)) => Ok(Value::from_json_with_integers(&object)),
            (Lookup::One, None) => Ok(Value::from_json(&serde_json::json!({}))),
            (Lookup::Required, None) => {
                Err(Error::new(ErrorKind::Cluster, format!("there is no {kind} {last:?} at {path}")))
            }
        }
    }

    fn resource(&self, target: Target, api_version: &str, kind: &str) -> Result<ApiResource, Error> {
        if !api_version.splitn(2, '/').all(is_segment) {
            return Err(Error::invalid("the apiVersion is empty or not valid"));
        }
        let cluster = match target {
            Target::Destination => "destination".to_owned(),
            Target::Local => "local".to_owned(),
            Target::KubeConfig(text) => format!("in {text}"),
        };
        let key = (cluster, api_version.to_owned());
        let mut lists = self.resource_lists.borrow_mut();
        if !lists.contains_key(&key) {
            let reply = self.runtime.block_on(self.job.look_up(target, &group_version_path(api_version)))?;
            lists.insert(key.clone(), reply.and_then(|list| serde_json::from_value(list).ok()).unwrap_or_default());
        }
        let found = lists[&key].resources.iter().find(|resource| resource.kind == kind && !resource.name.contains('/'));
        found
            .cloned()
            .ok_or_else(|| Error::new(ErrorKind::Cluster, format!("the cluster serves no {kind} in {api_version}")))
    }
}
