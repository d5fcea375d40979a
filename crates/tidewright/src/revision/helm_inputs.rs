//! Tells whether a source and its values are those of a revision that Helm has delivered.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use tidewright_engine::{Conventions, Manifest, steady};
use tidewright_fetch::digest::Digest;
use tidewright_owner::release::Release;
use tidewright_render::Request;

use crate::source::{Source, lookups};

#[derive(Clone, Serialize, Deserialize)]
pub struct HelmInputs {
    values: Value,
    /// The hash of each, by name. Helm records neither subcharts nor the default values as they were written.
    templates: BTreeMap<String, String>,
}

fn hash(content: &[u8]) -> String {
    Digest::of(content.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(content)).hex().to_owned()
}

/// Helm 3 renders a default value that is null, and Helm 4 leaves it out. The API server takes both alike.
fn without_nulls(manifests: &[Manifest]) -> Vec<Value> {
    fn strip(value: &Value) -> Value {
        match value {
            Value::Object(fields) => {
                fields.iter().filter(|(_, it)| !it.is_null()).map(|(name, it)| (name.clone(), strip(it))).collect()
            }
            Value::Array(items) => items.iter().map(strip).collect(),
            plain => plain.clone(),
        }
    }
    manifests.iter().map(|manifest| strip(&manifest.body)).collect()
}

/// Helm's record does not tell 1 from 1.0.
fn is_equal(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_equal(a, b))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len() && one.iter().all(|(key, a)| other.get(key).is_some_and(|b| is_equal(a, b)))
        }
        _ => one == other,
    }
}

impl HelmInputs {
    pub fn new(values: Value, templates: impl Iterator<Item = (String, Vec<u8>)>) -> Self {
        Self { values, templates: templates.map(|(name, content)| (name, hash(&content))).collect() }
    }

    /// Besides, the chart must render what was `delivered`, but for what is random.
    pub async fn are_those_of(
        &self,
        source: &Source,
        release: &Release,
        number: i64,
        (chart, delivered): (&str, &[Manifest]),
    ) -> Result<bool> {
        let files: BTreeMap<_, _> = source.chart_files().collect();
        let is_unchanged =
            |(name, known): (&String, &String)| files.get(&**name).is_some_and(|content| hash(content) == *known);
        if files.is_empty() || !is_equal(&self.values, source.values()) || !self.templates.iter().all(is_unchanged) {
            return Ok(false);
        }
        let cluster = lookups::Lookups::new(lookups::reader(&release.target().cluster), release.marks());
        let request = source.request(&release.name, &release.namespace, number, Some(cluster));
        let request = Request { conventions: Some(Conventions::Helm), skip_crds: true, ..request };
        // A chart may refuse to be rendered as an install now that its objects exist.
        let Ok((fresh, control)) = tokio::try_join!(source.render(request.clone()), source.render(request)) else {
            return Ok(false);
        };
        let merged = steady::merge(delivered, &fresh.manifests, &control.manifests);
        let has_lost_objects = fresh.manifests.len() < delivered.len() && !fresh.used_lookup;
        Ok(fresh.chart == chart && without_nulls(&merged) == without_nulls(delivered) && !has_lost_objects)
    }
}
