//! One template of a generated chart.

use serde_json::{Value, json};
use tidewright_sandbox::{DELAY_ANNOTATION, FAIL_ANNOTATION};

use super::course::Version;
use crate::harness::manifests::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Job,
    Pod,
    Secret,
    ConfigMap,
    ServiceAccount,
    Claim,
    Widget,
    Deployment,
}

/// The one value that the object carries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Payload {
    Fixed,
    ChartVersion,
    Release,
    KnowsWidgets,
    Random,
    /// Random, unless `lookup` finds the last one.
    Remembered,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    IsInstall,
    IsUpgrade,
    NotFound,
    /// Unless `lookup` finds it without Helm's mark of this release.
    NotForeign,
}

#[derive(Clone)]
pub struct Hook {
    pub events: String,
    pub weight: i32,
    pub policies: &'static str,
}

#[derive(Clone)]
pub struct Template {
    pub name: String,
    pub kind: Kind,
    pub payload: Payload,
    pub hook: Option<Hook>,
    pub guard: Option<Guard>,
    pub is_kept: bool,
    /// In [`Version::Broken`], after it has run for a moment.
    pub fails: bool,
}

impl Template {
    pub fn new(kind: Kind, name: &str, payload: Payload) -> Self {
        Self { name: name.to_owned(), kind, payload, hook: None, guard: None, is_kept: false, fails: false }
    }

    pub fn hooked(self, events: &str, weight: i32, policies: &'static str) -> Self {
        Self { hook: Some(Hook { events: events.to_owned(), weight, policies }), ..self }
    }

    /// Strings in actions are in backticks, which JSON leaves alone.
    pub fn text(&self, version: Version) -> String {
        let (mut manifest, place) = self.skeleton(self.fails && version == Version::Broken);
        let [api_version, kind] = ["apiVersion", "kind"].map(|field| manifest[field].as_str().unwrap());
        let lookup = format!("(lookup `{api_version}` `{kind}` .Release.Namespace `{}`)", self.name);
        let encode = if self.kind == Kind::Secret { " | b64enc" } else { "" };
        let pipeline = match self.payload {
            Payload::Fixed => format!("`fixed`{encode}"),
            Payload::ChartVersion => format!("`{version:?}`{encode}"),
            Payload::Release => format!("cat `revision` .Release.Revision .Release.IsInstall{encode}"),
            Payload::KnowsWidgets => {
                format!("cat `has` (.Capabilities.APIVersions.Has `$NS.example.com/v1/Widget`){encode}")
            }
            Payload::Random => format!("randAlpha 16{encode}"),
            Payload::Remembered => format!("dig `{}` (randAlpha 16{encode}) {lookup}", place[1..].replace('/', "` `")),
        };
        manifest = manifest.with(place, format!("{{{{ {pipeline} }}}}"));
        if let Some(Hook { events, weight, policies }) = &self.hook {
            manifest = manifest.annotated("helm.sh/hook", events).annotated("helm.sh/hook-weight", weight);
            if !policies.is_empty() {
                manifest = manifest.annotated("helm.sh/hook-delete-policy", policies);
            }
        }
        if self.is_kept {
            manifest = manifest.annotated("helm.sh/resource-policy", "keep");
        }
        let condition = match self.guard {
            None => return manifest.to_string(),
            Some(Guard::IsInstall) => ".Release.IsInstall".to_owned(),
            Some(Guard::IsUpgrade) => ".Release.IsUpgrade".to_owned(),
            Some(Guard::NotFound) => format!("not {lookup}"),
            Some(Guard::NotForeign) => {
                let owner = format!("(dig `metadata` `annotations` `meta.helm.sh/release-name` `` {lookup})");
                format!("or (not {lookup}) (eq .Release.Name {owner})")
            }
        };
        format!("{{{{ if {condition} }}}}\n{manifest}\n{{{{ end }}}}")
    }

    /// With a JSON pointer to the place for the payload.
    fn skeleton(&self, fails: bool) -> (Value, &'static str) {
        const IN_POD_TEMPLATE: &str = "/spec/template/metadata/annotations/key";
        const IN_ANNOTATION: &str = "/metadata/annotations/key";
        let name = &self.name;
        let fate = if fails { json!({FAIL_ANNOTATION: "true", DELAY_ANNOTATION: "300ms"}) } else { json!({}) };
        match self.kind {
            Kind::Job => (job(name).with("/spec/template/metadata/annotations", fate), IN_POD_TEMPLATE),
            Kind::Pod => {
                let spec = job(name)["spec"]["template"]["spec"].take();
                let pod = object("v1", "Pod", name).with("/metadata/annotations", fate).with("/spec", spec);
                (pod, "/spec/containers/0/workingDir")
            }
            Kind::Secret => (object("v1", "Secret", name), "/data/key"),
            Kind::ConfigMap => (object("v1", "ConfigMap", name), "/data/key"),
            Kind::ServiceAccount => (object("v1", "ServiceAccount", name), IN_ANNOTATION),
            Kind::Claim => {
                let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}});
                (object("v1", "PersistentVolumeClaim", name).with("/spec", spec), IN_ANNOTATION)
            }
            Kind::Widget => (widget(name), "/spec/key"),
            Kind::Deployment => (deployment(name, 1), IN_POD_TEMPLATE),
        }
    }
}
