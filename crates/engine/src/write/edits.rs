//! Tells drift without the manifest, from the fingerprint that was recorded.

use serde_json::{Value, json};

use super::wishes_to_keep;
use crate::fields::{Manager, managers, merge, route};
use crate::{Live, ObjectKey, Scheme, annotations};

/// Each combination of them is hashed.
const MOST_HANDOVERS: usize = 8;

/// Whether we have lost fields since `fingerprint` was taken, other than those that a write leaves to others.
pub fn has_drifted(key: &ObjectKey, object: &Value, scheme: &'static Scheme, fingerprint: &str) -> bool {
    let handovers = handovers(object, scheme);
    let entries = object["metadata"]["managedFields"].as_array().map_or(&[][..], Vec::as_slice);
    let ours = entries.iter().position(|it| Manager::of(it).is(scheme) && !Manager::of(it).only_holds_finalizers());
    let Some(ours) = ours else { return *Live::of(key, object, scheme).fingerprint != *fingerprint };
    !(0..1_usize << handovers.len()).any(|choice| {
        let mut earlier = json!({"metadata": {"managedFields": entries}});
        for (_, fields) in handovers.iter().enumerate().filter(|(at, _)| (choice >> at) & 1 == 1) {
            merge(&mut earlier["metadata"]["managedFields"][ours]["fieldsV1"], fields.clone());
        }
        *Live::of(key, &earlier, scheme).fingerprint == *fingerprint
    })
}

/// Field sets that others hold by right, and that may have been ours.
fn handovers(object: &Value, scheme: &Scheme) -> Vec<Value> {
    let ignored = object["metadata"]["annotations"][annotations::IGNORE_FIELDS].as_str().unwrap_or_default();
    let mut paths = crate::desired::parse_pointers(ignored).unwrap_or_default();
    let path = |names: &[&str]| names.iter().copied().map(str::to_owned).collect::<Vec<_>>();
    paths.extend(wishes_to_keep(scheme, object).into_iter().map(|name| path(&["metadata", "annotations", name])));
    paths.extend(object.get("aggregationRule").map(|_| path(&["rules"])));
    let mut found = Vec::new();
    for manager in managers(object).filter(|manager| !manager.is(scheme)) {
        let scales = (manager.subresource == "scale" && !manager.is_kubectl()).then(|| path(&["spec", "replicas"]));
        for route in paths.iter().chain(&scales).filter_map(|path| route(manager.fields, object, path)) {
            found.extend(crate::fields::take(&mut manager.fields.clone(), &route));
        }
        found.extend(injected_certificates(manager.fields));
    }
    found.truncate(MOST_HANDOVERS);
    found
}

/// The placeholder that controllers fill most often. Which others a manifest has cannot be told from the object.
fn injected_certificates(fields: &Value) -> Option<Value> {
    let below = fields.as_object()?.iter().filter_map(|(name, node)| {
        Some((name.clone(), if name == "f:caBundle" { node.clone() } else { injected_certificates(node)? }))
    });
    Some(Value::Object(below.collect())).filter(|found| *found != json!({}))
}

/// The last to write `object`, of the others that hold more than finalizers and the notes of Kubernetes' controllers.
pub fn last_writer(scheme: &Scheme, object: &Value) -> Option<String> {
    let since = managers(object).filter(|manager| manager.is(scheme)).map(|manager| manager.time).max();
    let others = managers(object).filter(|manager| {
        !manager.is(scheme) && !manager.only_holds_finalizers() && manager.name != "kube-controller-manager"
    });
    let last = others.filter(|manager| Some(manager.time) >= since).max_by_key(|manager| manager.time);
    last.map(|manager| manager.name.to_owned())
}
