//! A template that runs before all others, and does what `helm template` has no flag for.

use serde_json::{Map, Value};
use tidewright_engine::Conventions;

use crate::job::Job;

/// `.Release.Service`. Charts put it into labels, also of Pods, so any other name would restart them on a takeover.
const SERVICE: &str = "component-operator.cs.sap.com";
/// Only `--set` gives Helm an integer, and only `--set-file` bytes. Every process can read a command line, so these
/// values arrive as JSON with the others, and this puts them right.
const RETYPE: &str = include_str!("retype.tpl");

/// Helm runs the deepest template first.
pub fn name(deepest_path: usize) -> String {
    format!("templates{}/release.yaml", "/tidewright".repeat(deepest_path + 1))
}

/// All templates share one `.Release`, and a subchart's values are part of its parent's.
pub fn text(job: &Job) -> String {
    let conventions = job.request.conventions;
    // Argo CD only ever runs `helm template`.
    let revision = if conventions == Some(Conventions::ArgoCD) { 1 } else { job.revision() };
    let fields: [(&str, Value); 6] = [
        ("Name", job.request.name.as_str().into()),
        ("Namespace", job.request.namespace.as_str().into()),
        ("Service", conventions.map_or(SERVICE, |_| "Helm").into()),
        ("Revision", revision.into()),
        ("IsInstall", (revision == 1).into()),
        ("IsUpgrade", (revision > 1).into()),
    ];
    let release = fields.map(|(field, value)| format!("{{{{ $_ := set .Release \"{field}\" {value} }}}}")).concat();
    match marks(&job.request.exact_values) {
        Some(marks) => format!("{release}{{{{ $marks := fromJson {} }}}}{RETYPE}", Value::from(marks.to_string())),
        None => release,
    }
}

/// Lists become maps by index, and a leaf becomes text that starts with its type.
fn marks(exact: &Value) -> Option<Value> {
    let children: Map<_, _> = match exact {
        Value::Number(integer) => return Some(format!("int64:{integer}").into()),
        Value::String(encoded) => return Some(format!("bytes:{encoded}").into()),
        Value::Array(items) => {
            items.iter().enumerate().filter_map(|(index, item)| Some((index.to_string(), marks(item)?))).collect()
        }
        Value::Object(entries) => entries.iter().filter_map(|(key, item)| Some((key.clone(), marks(item)?))).collect(),
        Value::Null | Value::Bool(_) => return None,
    };
    (!children.is_empty()).then_some(Value::Object(children))
}
