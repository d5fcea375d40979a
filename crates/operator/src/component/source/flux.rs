//! Flux's sources. A kind is watched from its first use and only while its CRD exists, so Flux is optional.

use serde_json::Value;
use tidewright_api::core::{Artifact, NamespacedName, SourceReference, SourceStatus};
use tidewright_api::go_json;
use tidewright_cluster::{Client, Resource};
use tidewright_engine::GroupKind;

use super::offer::Offer;
use crate::component::outcome::Outcome;
use crate::runtime::{Name, Referenced, Waker};

const GROUP: &str = "source.toolkit.fluxcd.io";
const VERSION: &str = "v1";

pub struct Kind {
    pub name: &'static str,
    plural: &'static str,
    field: fn(&SourceReference) -> &Option<NamespacedName>,
}

static KINDS: [Kind; 4] = [
    Kind { name: "GitRepository", plural: "gitrepositories", field: |source| &source.flux_git_repository },
    Kind { name: "OCIRepository", plural: "ocirepositories", field: |source| &source.flux_oci_repository },
    Kind { name: "Bucket", plural: "buckets", field: |source| &source.flux_bucket },
    Kind { name: "HelmChart", plural: "helmcharts", field: |source| &source.flux_helm_chart },
];

pub fn named_by(reference: &SourceReference) -> Option<(&'static Kind, &NamespacedName)> {
    KINDS.iter().find_map(|kind| Some((kind, (kind.field)(reference).as_ref()?)))
}

pub struct FluxSources {
    /// Whether a CRD serves our version.
    definitions: Referenced<bool>,
    /// In the order of [`KINDS`]. Each source is reduced to what it offers, or to why it does not.
    sources: [Referenced<Result<SourceStatus, String>>; 4],
}

impl FluxSources {
    pub fn new(client: &Client, namespace: Option<&str>) -> Self {
        use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
        let sources = KINDS.each_ref().map(|kind| {
            let resource = Resource {
                kind: GroupKind::new(GROUP, kind.name),
                version: VERSION.into(),
                plural: kind.plural.to_owned(),
                namespaced: true,
                has_status: true,
                is_stored: true,
            };
            Referenced::new(client, resource, namespace, offered)
        });
        Self {
            definitions: Referenced::new(client, Resource::of::<CustomResourceDefinition>(), None, is_served),
            sources,
        }
    }

    pub async fn offer(&self, kind: &Kind, name: &Name, waker: Option<&Waker>) -> Result<Offer, Outcome> {
        let source = format!("{} {name}", kind.name);
        let unreadable = |error| Outcome::retried(format!("cannot read {source}: {error}"));
        if waker.is_some() {
            let definition = Name::new("", &format!("{}.{GROUP}", kind.plural));
            if !self.definitions.get(&definition, waker).await.map_err(unreadable)?.is_some_and(|is_served| *is_served)
            {
                let message =
                    format!("{source} cannot exist yet: the cluster does not serve {GROUP}/{VERSION}; install Flux");
                return Err(Outcome::pending(message));
            }
        }
        let at = KINDS.iter().position(|known| known.name == kind.name).unwrap_or_default();
        match self.sources[at].get(name, waker).await.map_err(unreadable)?.as_deref() {
            Some(Ok(status)) => Ok(status.clone().into()),
            Some(Err(why)) => Err(Outcome::pending(format!("{source} {why}"))),
            None => Err(Outcome::pending(format!("{source} does not exist"))),
        }
    }
}

fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
}

fn is_served(definition: Value) -> bool {
    let mut versions = definition["spec"]["versions"].as_array().into_iter().flatten();
    condition(&definition, "Established")["status"] == "True"
        && versions.any(|version| version["name"] == VERSION && version["served"] == true)
}

fn offered(mut source: Value) -> Result<SourceStatus, String> {
    source["metadata"].sort_all_objects();
    let (metadata, ready) = (&source["metadata"], condition(&source, "Ready"));
    let observed = ready.get("observedGeneration").unwrap_or(&source["status"]["observedGeneration"]);
    if ready["status"] != "True" {
        return Err(ready["message"].as_str().map_or("is not ready".to_owned(), |why| format!("is not ready: {why}")));
    } else if *observed != metadata["generation"] {
        return Err("is not ready: its last change has not been taken up yet".to_owned());
    }
    let field = |name: &str| {
        let text = source["status"]["artifact"][name].as_str().filter(|text| !text.is_empty());
        text.map(str::to_owned).ok_or_else(|| format!("has no status.artifact.{name}"))
    };
    let (url, digest, revision) = (field("url")?, field("digest")?, field("revision")?);
    let inputs = (&metadata["uid"], &metadata["generation"], &metadata["annotations"], &url, &digest, &revision);
    Ok(SourceStatus { digest: go_json::digest(&inputs), artifact: Some(Artifact { url, digest, revision }) })
}
