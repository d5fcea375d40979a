//! A chart's `lookup`.

use serde_json::Value as Json;
use tidewright_template::Value;
use tokio::runtime::Handle;

use super::doubt::{Result, Stop, doubt};
use crate::cluster::{is_segment, objects_in};
use crate::helm::view::View;

pub fn look_up(view: Option<&View>, runtime: &Handle, arguments: &[Value]) -> Result<Value> {
    let nothing = || Value::map::<&str>([]);
    let texts: Vec<_> = arguments.iter().map(Value::as_str).collect();
    let [Some(api_version), Some(kind), Some(namespace), Some(name)] = texts[..] else {
        return Err(doubt("it takes four strings"));
    };
    let Some(view) = view else { return Ok(nothing()) };
    let list = view.discovery.lists.iter().find(|list| list.group_version == api_version);
    let resource = list.and_then(|list| list.resources.iter().find(|it| it.kind == kind && !it.name.contains('/')));
    let resource = resource.ok_or_else(|| doubt("the cluster does not serve the kind"))?;
    let within = (resource.namespaced && !namespace.is_empty()).then_some(["namespaces", namespace]);
    let segments = within.into_iter().flatten().chain([resource.name.as_str()]);
    let segments: Vec<_> = segments.chain(Some(name).filter(|name| !name.is_empty())).collect();
    if !segments.iter().all(|segment| is_segment(segment)) {
        return Err(doubt("a name is not valid"));
    }
    let Some(mut found) = runtime.block_on(view.read(api_version, &segments)).map_err(Stop::Failed)? else {
        return Ok(nothing());
    };
    if name.is_empty() {
        found["items"].as_array().ok_or_else(|| doubt("the answer is no list"))?;
        found["items"] = objects_in(&found).collect::<Json>();
    }
    Ok(Value::from_json_with_integers(&found))
}
