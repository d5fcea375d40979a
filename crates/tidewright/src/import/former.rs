//! The owner that a Component takes over from, and how it is made harmless.

use anyhow::{Result, bail};
use serde_json::{Value, json};
use tidewright_cluster::{Cluster, View};
use tidewright_engine::{GroupKind, ObjectKey, Scheme};

use super::objects::{self, items, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Helm,
    Kustomization,
    HelmRelease,
    Application,
}

#[derive(Clone)]
pub struct Former {
    pub tool: Tool,
    pub key: ObjectKey,
}

impl Tool {
    pub const WITH_OBJECTS: [Self; 3] = [Self::Kustomization, Self::HelmRelease, Self::Application];

    fn kind(self) -> GroupKind {
        match self {
            Self::Helm => GroupKind::new("", "Helm release"),
            Self::Kustomization => GroupKind::new("kustomize.toolkit.fluxcd.io", "Kustomization"),
            Self::HelmRelease => GroupKind::new("helm.toolkit.fluxcd.io", "HelmRelease"),
            Self::Application => GroupKind::new("argoproj.io", "Application"),
        }
    }

    pub fn manager(self) -> &'static str {
        match self {
            Self::Helm => "helm",
            Self::Kustomization => "kustomize-controller",
            Self::HelmRelease => "helm-controller",
            Self::Application => "argocd-controller",
        }
    }

    /// None if the cluster does not serve the kind.
    pub async fn list(self, cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<Value>> {
        let Some(resource) = objects::resource(cluster, &self.kind()).await? else { return Ok(Vec::new()) };
        let mut found = Vec::new();
        cluster
            .client
            .for_each(&resource.collection(namespace), "", View::Whole, |object: Value| found.push(object))
            .await?;
        Ok(found)
    }

    /// The merge patch after which neither its controller nor its deletion touches a member.
    pub(super) fn disarming(self, object: &Value) -> Value {
        match self {
            Self::Helm => json!({}),
            Self::Kustomization if object["spec"]["deletionPolicy"].is_null() => {
                json!({"spec": {"suspend": true, "prune": false}})
            }
            Self::Kustomization => json!({"spec": {"suspend": true, "prune": false, "deletionPolicy": "Orphan"}}),
            Self::HelmRelease => json!({"spec": {"suspend": true}}),
            Self::Application => {
                let finalizers = items(&object["metadata"]["finalizers"])
                    .filter(|it| !text(it).contains("finalizer.argocd.argoproj.io"));
                // `argocd app delete` would add a finalizer again, which a skipped Application never acts on.
                let metadata = json!({"finalizers": Vec::from_iter(finalizers), "annotations": {"argocd.argoproj.io/skip-reconcile": "true"}});
                json!({"metadata": metadata, "spec": {"syncPolicy": {"automated": null}}})
            }
        }
    }

    /// The merge patch that takes [`Self::disarming`] back.
    pub(super) fn arming(self, saved: &Value) -> Value {
        fn as_in(saved: &Value, patch: &Value) -> Value {
            let field = |(name, inner): (&String, &Value)| (name.clone(), as_in(&saved[name], inner));
            patch.as_object().map_or_else(|| saved.clone(), |fields| Value::Object(fields.iter().map(field).collect()))
        }
        as_in(saved, &self.disarming(saved))
    }
}

impl Former {
    pub fn new(tool: Tool, namespace: &str, name: &str) -> Self {
        let kind = tool.kind();
        Self { tool, key: ObjectKey::new(&kind.group, &kind.kind, Some(namespace), name) }
    }

    pub fn of_object(tool: Tool, object: &Value) -> Self {
        Self::new(tool, text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
    }

    /// `KIND/NAME`, as `import flux` takes it.
    pub fn of_flux(written: &str, namespace: &str) -> Result<Self> {
        let (kind, name) = written.split_once('/').unwrap_or_default();
        match &*kind.to_lowercase() {
            "kustomization" | "kustomizations" | "ks" => Ok(Self::new(Tool::Kustomization, namespace, name)),
            "helmrelease" | "helmreleases" | "hr" => Ok(Self::new(Tool::HelmRelease, namespace, name)),
            _ => bail!("expected kustomization/NAME or helmrelease/NAME"),
        }
    }

    pub fn namespace(&self) -> &str {
        self.key.namespace.as_deref().unwrap_or_default()
    }

    /// The words after `tidewright import`.
    pub fn arguments(&self) -> String {
        let start = match self.tool {
            Tool::Helm => "helm ",
            Tool::Kustomization => "flux kustomization/",
            Tool::HelmRelease => "flux helmrelease/",
            Tool::Application => "argocd ",
        };
        format!("{start}{} -n {}", self.key.name, self.namespace())
    }
}

/// Whoever delivers the object itself.
pub(super) fn parent(object: &Value) -> Option<String> {
    let metadata = &object["metadata"];
    let mark = |name: &str| metadata["labels"][name].as_str().or(metadata["annotations"][name].as_str());
    let named = |kind: &str, prefix: &str| {
        Some(format!("{kind} {}/{}", mark(&format!("{prefix}namespace"))?, mark(&format!("{prefix}name"))?))
    };
    let tracked = || {
        mark("argocd.argoproj.io/tracking-id")
            .and_then(|id| id.split(':').next())
            .or(mark("app.kubernetes.io/instance"))
    };
    let reference =
        items(&metadata["ownerReferences"]).next().map(|it| format!("{} {}", text(&it["kind"]), text(&it["name"])));
    reference
        .or_else(|| named("Kustomization", "kustomize.toolkit.fluxcd.io/"))
        .or_else(|| named("HelmRelease", "helm.toolkit.fluxcd.io/"))
        .or_else(|| named("Helm release", "meta.helm.sh/release-"))
        .or_else(|| Scheme::OWNER_ID.claim(metadata).map(|claim| format!("the owner {claim}")))
        .or_else(|| tracked().map(|name| format!("Application {name}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arming_puts_back_exactly_what_disarming_has_changed() {
        let saved = json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io/background", "other"]}, "spec": {"syncPolicy": {"automated": {"prune": true}}}});
        assert_eq!(Tool::Application.disarming(&saved)["metadata"]["finalizers"], json!(["other"]));
        let mut expected = saved.clone();
        expected["metadata"]["annotations"] = json!({"argocd.argoproj.io/skip-reconcile": null});
        assert_eq!(Tool::Application.arming(&saved), expected);
        assert_eq!(
            Tool::Kustomization.arming(&json!({"spec": {"prune": true}})),
            json!({"spec": {"prune": true, "suspend": null}})
        );
    }
}
