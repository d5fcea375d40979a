//! Shows a chart its own objects with the marks that Helm would have put on them.
//!
//! Charts ask `lookup` whether an object is their release's, and stop rendering it if it is not. It would be pruned.

use serde_json::Value;
use tidewright_engine::{Scheme, annotations};

use crate::Request;

/// `answer` is one object or a list.
pub fn add_helms_marks(answer: &mut Value, owner: &str, request: &Request) {
    let is_crd = answer["kind"].as_str().is_some_and(|kind| kind.starts_with("CustomResourceDefinition"));
    let objects = match answer.get_mut("items") {
        Some(Value::Array(items)) => items,
        _ => std::slice::from_mut(answer),
    };
    for metadata in objects.iter_mut().filter_map(|object| object.get_mut("metadata")) {
        // Helm marks neither hooks nor `crds/`.
        let is_marked = metadata["labels"][Scheme::OWNER_ID.label] == owner
            && metadata["annotations"][annotations::HELM_HOOK].is_null()
            && !(is_crd && metadata["name"].as_str().is_some_and(|name| is_in_crds_folder(name, request)));
        if !is_marked {
            continue;
        }
        if let Some(Value::Object(labels)) = metadata.get_mut("labels") {
            labels.entry("app.kubernetes.io/managed-by").or_insert("Helm".into());
        }
        if let Some(Value::Object(all)) = metadata.get_mut("annotations") {
            all.insert("meta.helm.sh/release-name".to_owned(), request.name.as_str().into());
            all.insert("meta.helm.sh/release-namespace".to_owned(), request.namespace.as_str().into());
        }
    }
}

fn is_in_crds_folder(name: &str, request: &Request) -> bool {
    let is_of_crds = |path: &str| path.split('/').take_while(|part| *part != "templates").any(|part| part == "crds");
    let mut files = request.files.iter().filter(|(path, _)| is_of_crds(path));
    files.any(|(_, content)| str::from_utf8(content).is_ok_and(|text| text.contains(name)))
}
