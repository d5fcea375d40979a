//! The dot that a chart's templates start with.

use std::sync::Arc;

use tidewright_template::{Engine, Map, MapType, Method, Record, Value};

use super::tree::{Chart, GLOBAL};
use crate::Discovery;

pub struct Scopes<'a> {
    engine: &'a Engine<'a>,
    release: Value,
    capabilities: Value,
    /// In the order of [`Chart::all`].
    made: Vec<Map>,
}

impl<'a> Scopes<'a> {
    /// `.Release` is filled in by the first template.
    pub fn of_all(
        engine: &'a Engine,
        chart: &Chart,
        values: &serde_json::Value,
        cluster: Option<Arc<Discovery>>,
    ) -> Vec<Map> {
        let (release, capabilities) = (Value::map::<&str>([]), capabilities(cluster));
        let mut scopes = Self { engine, release, capabilities, made: Vec::new() };
        scopes.add(chart, table(Some(Value::from_json(values))), true);
        scopes.made
    }

    fn add(&mut self, chart: &Chart, values: Map, is_root: bool) -> Value {
        let subcharts = chart.subcharts.iter().map(|subchart| {
            let own = table(values.get(subchart.name().as_bytes()));
            self.share(&table(values.get(GLOBAL.as_bytes())), &table(own.get(GLOBAL.as_bytes())), true);
            (subchart.name(), self.add(subchart, own, false))
        });
        let subcharts = Value::map(subcharts.collect::<Vec<_>>());
        let files = chart.files.iter().map(|(name, content)| (name.as_str(), Value::bytes(content.to_vec())));
        let entries = [
            ("Chart", chart.metadata.to_value(is_root)),
            ("Files", Value::Map(Map::of(MapType::Files, files))),
            ("Release", self.release.clone()),
            ("Capabilities", self.capabilities.clone()),
            ("Values", Value::Map(values.as_type(MapType::Values))),
            ("Subcharts", subcharts),
        ];
        let scope = Map::of(MapType::Any, entries);
        self.made.push(scope.as_type(MapType::Values));
        Value::Map(scope)
    }

    /// A subchart has its own copy of the first two levels of the globals. What a template changes deeper, all see.
    fn share(&self, parents: &Map, own: &Map, is_top: bool) {
        for (key, value) in parents.entries() {
            match (value, own.get(&key)) {
                (Value::Map(parents), Some(Value::Map(own))) if is_top => self.share(&parents, &own, false),
                (value @ (Value::Map(_) | Value::List(_)), Some(_)) => self.engine.set(own, &key.lossy(), value),
                _ => {}
            }
        }
    }
}

fn table(value: Option<Value>) -> Map {
    if let Some(Value::Map(map)) = value { map } else { Map::of::<&str>(MapType::Any, []) }
}

fn partial(type_name: &'static str, fields: Vec<(&str, Value)>, methods: Vec<(&'static str, Method)>) -> Value {
    let fields = fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    Record { type_name, fields, methods, is_partial: true, ..Record::default() }.into()
}

/// Without a cluster they are those that Helm was built with, which only Helm knows.
fn capabilities(cluster: Option<Arc<Discovery>>) -> Value {
    let fields = cluster.map(|cluster| {
        let field = |name: &str| Value::from(cluster.version[name].as_str().unwrap_or_default());
        let version = [("Version", "gitVersion"), ("GitVersion", "gitVersion"), ("Major", "major"), ("Minor", "minor")];
        let version = partial("common.KubeVersion", version.map(|(name, key)| (name, field(key))).into(), Vec::new());
        let has: Method = Box::new(move |arguments| match arguments {
            [wanted @ Value::String(_)] => Some(serves(&cluster, wanted.as_str()?).into()),
            _ => None,
        });
        vec![("KubeVersion", version), ("APIVersions", partial("common.VersionSet", Vec::new(), vec![("Has", has)]))]
    });
    partial("*common.Capabilities", fields.unwrap_or_default(), Vec::new())
}

/// `wanted` is a group version, with or without a kind after it.
fn serves(cluster: &Discovery, wanted: &str) -> bool {
    cluster.lists.iter().any(|list| match wanted.strip_prefix(&list.group_version) {
        Some("") => true,
        rest => rest
            .and_then(|it| it.strip_prefix('/'))
            .is_some_and(|it| list.resources.iter().any(|known| known.kind == it)),
    })
}
