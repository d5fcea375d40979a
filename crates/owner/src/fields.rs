//! What a custom resource says of itself and of its source, read from its JSON.

use serde_json::Value;
use tidewright_engine::{DriftPolicy, ObjectKey, annotations, parse_policy};

use crate::Kind;

pub const CORE: &str = "core.cs.sap.com";
pub const OCM: &str = "delivery.ocm.software";
const FLUX: &str = "source.toolkit.fluxcd.io";
const SOURCES: [(&str, &str, &str); 6] = [
    ("blueprint", CORE, "Blueprint"),
    ("fluxGitRepository", FLUX, "GitRepository"),
    ("fluxOciRepository", FLUX, "OCIRepository"),
    ("fluxBucket", FLUX, "Bucket"),
    ("fluxHelmChart", FLUX, "HelmChart"),
    ("ocmResource", OCM, "Resource"),
];

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn ready_condition(object: &Value) -> &Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

/// Whether the status speaks of the present spec.
pub fn is_observed(object: &Value) -> bool {
    let observed = ready_condition(object).get("observedGeneration").unwrap_or(&object["status"]["observedGeneration"]);
    *observed == object["metadata"]["generation"]
}

pub fn has_reported_drift(object: &Value) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == "Drifted" && condition["status"] == "True")
}

pub fn dependencies_of(object: &Value) -> impl Iterator<Item = ObjectKey> {
    let references = object["spec"]["dependencies"].as_array().into_iter().flatten();
    references.filter_map(|reference| named(object, reference, CORE, "Component"))
}

pub fn drift_policy(object: &Value) -> Option<DriftPolicy> {
    parse_policy(text(&object["metadata"]["annotations"][annotations::DRIFT])).ok().flatten()
}

/// `reference` is a field of `from`.
pub fn named(from: &Value, reference: &Value, group: &str, kind: &str) -> Option<ObjectKey> {
    let namespace =
        [&reference["namespace"], &from["metadata"]["namespace"]].map(text).into_iter().find(|it| !it.is_empty());
    Some(ObjectKey::new(group, kind, namespace, reference["name"].as_str()?))
}

pub fn upstream(group: &str, kind: &str, object: &Value) -> Option<ObjectKey> {
    let spec = &object["spec"];
    match (group, kind) {
        (CORE, "Component") => {
            SOURCES.iter().find_map(|(field, group, kind)| named(object, &spec["sourceRef"][field], group, kind))
        }
        (OCM, "Deployer" | "NamespacedDeployer") => named(object, &spec["resourceRef"], OCM, "Resource"),
        (OCM, "Resource") => named(object, &spec["componentRef"], OCM, "Component"),
        (OCM, "Component") => named(object, &spec["repositoryRef"], OCM, "Repository"),
        _ => None,
    }
}

pub fn source_of(kind: Kind, object: &Value) -> Option<ObjectKey> {
    upstream(&kind.resource()?.kind.group, kind.name(), object)
}

pub fn source_name(kind: Kind, object: &Value) -> String {
    let source = &object["spec"]["sourceRef"];
    let url = || {
        let places = ["/httpRepository/url", "/git/url", "/oci/url", "/helm/repository"];
        let place = places.iter().find_map(|place| source.pointer(place)?.as_str()).unwrap_or_default().trim();
        // Git's `USER@HOST:PATH`.
        let short = place.rsplit('@').next().filter(|_| !place.contains("://") && source["git"].is_object());
        let place = short.map_or_else(|| tidewright_fetch::printable(place), str::to_owned);
        source["helm"]["chart"]
            .as_str()
            .map_or(place.clone(), |chart| format!("{}/{chart}", place.trim_end_matches('/')))
    };
    source_of(kind, object).map_or_else(url, |key| key.to_string())
}
