//! From a deployer and a payload to the engine's terms.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tidewright_api::Conduct;
use tidewright_api::delivery::{DeletionPolicy, Deployer, NamespacedDeployer, Resource};
use tidewright_cluster::{ApiError, Cluster, Target, View, encode};
use tidewright_engine::{
    DeletePolicy, Desired, HealthCheckExpr, Judge, Manifest, Marks, OwnerLink, ReadinessMode, Settings, UpdatePolicy,
    annotations,
};
use tidewright_ocm::Payload;
use tidewright_render::parse_one_of_many;

const GROUP: &str = "delivery.ocm.software";
/// How many times the limit for a download its content may have once unpacked.
const COMPRESSION: u64 = 16;

/// What a deployer of either kind asks for.
///
/// `Desired::new(intent.manifests(payload, ..)?, intent.settings(resource, ..)?, scopes)` is the set that it delivers.
#[derive(Clone, Debug)]
pub struct Intent {
    pub name: String,
    /// `None` for a Deployer.
    pub namespace: Option<String>,
    pub uid: String,
    pub generation: i64,
    pub resource_namespace: String,
    pub resource_name: String,
    /// In the deployer's namespace. `None` for a Deployer, which acts with the operator's rights.
    pub service_account: Option<String>,
    pub deletion_policy: DeletionPolicy,
    pub wait: bool,
    pub allow_empty: bool,
    pub readiness: Option<ReadinessMode>,
    pub health_rules: Vec<HealthCheckExpr>,
    pub conduct: Conduct,
    pub annotations: BTreeMap<String, String>,
}

impl From<&Deployer> for Intent {
    fn from(Deployer { metadata, spec, .. }: &Deployer) -> Self {
        Self {
            resource_namespace: spec.resource_ref.namespace.clone(),
            resource_name: spec.resource_ref.name.clone(),
            wait: spec.wait,
            allow_empty: spec.allow_empty,
            readiness: spec.readiness,
            health_rules: spec.health_check_exprs.clone(),
            conduct: spec.conduct.clone(),
            ..Self::bare(metadata)
        }
    }
}

impl From<&NamespacedDeployer> for Intent {
    fn from(NamespacedDeployer { metadata, spec, .. }: &NamespacedDeployer) -> Self {
        let namespace = metadata.namespace.clone().unwrap_or_default();
        let account = if spec.service_account_name.is_empty() { "default" } else { &spec.service_account_name };
        Self {
            namespace: Some(namespace.clone()),
            resource_namespace: namespace,
            resource_name: spec.resource_ref.name.clone(),
            service_account: Some(account.to_owned()),
            deletion_policy: spec.deletion_policy,
            wait: spec.wait,
            allow_empty: spec.allow_empty,
            readiness: spec.readiness,
            health_rules: spec.health_check_exprs.clone(),
            conduct: spec.conduct.clone(),
            ..Self::bare(metadata)
        }
    }
}

impl Intent {
    fn bare(metadata: &kube::core::ObjectMeta) -> Self {
        let is_read = |(key, _): &(&String, &String)| {
            [annotations::DRIFT, annotations::RECREATE_ON_IMMUTABLE].contains(&key.as_str())
        };
        let annotations = metadata.annotations.iter().flatten().filter(is_read);
        Self {
            name: metadata.name.clone().unwrap_or_default(),
            namespace: None,
            uid: metadata.uid.clone().unwrap_or_default(),
            generation: metadata.generation.unwrap_or_default(),
            resource_namespace: String::new(),
            resource_name: String::new(),
            service_account: None,
            deletion_policy: DeletionPolicy::default(),
            wait: false,
            allow_empty: false,
            readiness: None,
            health_rules: Vec::new(),
            conduct: Conduct::default(),
            annotations: annotations.map(|(key, value)| (key.clone(), value.clone())).collect(),
        }
    }

    fn kind(&self) -> &'static str {
        if self.namespace.is_some() { "NamespacedDeployer" } else { "Deployer" }
    }

    pub fn target(&self, cluster: &Arc<Cluster>) -> Target {
        let target = Target::new(cluster, self.namespace.as_deref());
        match (&self.namespace, &self.service_account) {
            (Some(namespace), Some(account)) => target.as_service_account(namespace, account),
            _ => target,
        }
    }

    pub async fn own_namespace(&self, cluster: &Cluster) -> Result<Value, ApiError> {
        let path = format!("/api/v1/namespaces/{}", encode(self.namespace.as_deref().unwrap_or_default()));
        cluster.client.get(&path, View::Metadata).await
    }

    /// Tells its revisions apart.
    pub fn digest(&self, desired: &Desired) -> String {
        let members: Vec<_> = desired.members.iter().map(|member| &member.digest).collect();
        let wishes = (self.deletion_policy, self.wait, self.allow_empty, &self.annotations);
        tidewright_api::go_json::digest(&(members, &desired.settings.revision_digest, wishes))
    }

    /// What a rollback holds against, for the revision with this [digest](Self::digest).
    pub fn essence(&self, digest: &str) -> String {
        tidewright_api::go_json::digest(&(digest, self.readiness, &self.health_rules, &self.service_account))[..32]
            .to_owned()
    }

    /// How a command names it.
    pub fn reference(&self) -> String {
        let namespace = self.namespace.as_ref().map(|namespace| format!(" -n {namespace}")).unwrap_or_default();
        format!("{}/{}{namespace}", self.kind().to_lowercase(), self.name)
    }

    fn unstamped_settings(&self) -> Result<Settings, String> {
        let mut settings = self.bare_settings();
        settings.judge = Judge::of(self.readiness, &self.health_rules)?;
        settings.read_annotations(|key| self.annotations.get(key).map(String::as_str)).map(|()| settings)
    }

    /// For a revision that was good once. A mistake in today's spec must not stand in its way.
    pub fn settings_for_stored(&self) -> Settings {
        self.unstamped_settings().unwrap_or_else(|_| self.bare_settings())
    }

    /// Enough for a deletion, which no mistake in the spec or the chain may hold up.
    pub fn bare_settings(&self) -> Settings {
        let reference = json!({
            "apiVersion": format!("{GROUP}/v1alpha1"),
            "kind": self.kind(),
            "name": self.name,
            "uid": self.uid,
            "controller": true,
            // Setting it takes a right on the owner that a service account rarely has.
            "blockOwnerDeletion": self.namespace.is_none(),
        });
        let link = Some(OwnerLink { reference, namespace: self.namespace.clone(), anchor: None });
        let marks = Marks { link, ..Marks::apply_set(GROUP, self.kind(), self.namespace.as_deref(), &self.name) };
        Settings {
            update: UpdatePolicy::SsaMerge,
            delete: match self.deletion_policy {
                DeletionPolicy::Background | DeletionPolicy::Foreground => DeletePolicy::Delete,
                DeletionPolicy::Orphan => DeletePolicy::OrphanOnDelete,
            },
            foreground: self.deletion_policy == DeletionPolicy::Foreground,
            create_namespaces: false,
            allow_empty: self.allow_empty,
            await_last_wave: self.wait,
            ..Settings::new(marks, self.namespace.as_deref().unwrap_or("default"))
        }
    }

    /// Whether [`Self::settings`] needs the UID of the deployer's Namespace, because members may have to outlive it.
    pub fn needs_anchor(&self, manifests: &[Manifest]) -> bool {
        let has_policy = |it: &Manifest| !it.body["metadata"]["annotations"][annotations::DELETE_POLICY].is_null();
        self.namespace.is_some() && (self.deletion_policy == DeletionPolicy::Orphan || manifests.iter().any(has_policy))
    }

    /// For delivering what the status of `resource` describes.
    pub fn settings(&self, resource: &Resource, namespace_uid: Option<&str>) -> Result<Settings, String> {
        let mut settings = self.unstamped_settings()?;
        self.stamp(&mut settings.marks, resource)?;
        settings.revision_digest =
            tidewright_api::go_json::sha256_hex(json!(settings.marks.annotations).to_string().as_bytes());
        if let Some(link) = &mut settings.marks.link {
            link.anchor = namespace_uid
                .map(|uid| json!({"apiVersion": "v1", "kind": "Namespace", "name": self.namespace, "uid": uid}));
        }
        Ok(settings)
    }

    fn stamp(&self, marks: &mut Marks, resource: &Resource) -> Result<(), String> {
        let status = resource.status.as_ref();
        let (component, described) = status
            .and_then(|status| status.component.as_ref().zip(status.resource.as_ref()))
            .ok_or("the Resource describes no resource yet")?;
        let labels = [
            ("managed-by", &format!("{}.{GROUP}", self.kind().to_lowercase())),
            ("name", &self.resource_name),
            ("component", &self.resource_name),
            ("instance", &resource.metadata.uid.clone().unwrap_or_default()),
            ("version", &described.version),
            ("part-of", &self.name),
        ];
        marks.labels = labels.map(|(key, value)| (format!("app.kubernetes.io/{key}"), label_value(value))).into();

        let mut annotate = |subject: &str, key: &str, value: &str| {
            let key = label_value(key);
            if !key.is_empty() {
                marks.annotations.insert(format!("{subject}.{GROUP}/{key}"), value.to_owned());
            }
        };
        described.extra_identity.iter().for_each(|(key, value)| annotate("identity.resource", key, value));
        annotate("identity.resource", "name", &described.name);
        annotate("identity.resource", "version", &described.version);
        annotate("component", "name", &component.component);
        annotate("component", "version", &component.version);
        annotate("resource", "access", &described.access.to_string());
        if let Some(digest) = &described.digest {
            annotate("digest.resource", "value", &digest.value);
            annotate("digest.resource", "hashAlgorithm", &digest.hash_algorithm);
            annotate("digest.resource", "normalisationAlgorithm", &digest.normalisation_algorithm);
        }
        Ok(())
    }

    /// The objects in a payload that was downloaded under `size_limit`. This is CPU work in proportion to its size.
    pub fn manifests(&self, payload: &Payload, size_limit: Option<u64>) -> Result<Vec<Manifest>, String> {
        let files = payload.unpack(size_limit.map(|limit| limit.saturating_mul(COMPRESSION)));
        let files = files.map_err(|error| error.to_string())?;
        if files.iter().any(|file| file.path.rsplit('/').next() == Some("Chart.yaml")) {
            return Err(
                "this is a Helm chart, which a deployer does not render; a Component of core.cs.sap.com does".into()
            );
        }
        let (mut manifests, mut budget) = (Vec::new(), Default::default());
        for file in files.iter().filter(|file| files.len() == 1 || holds_manifests(&file.path)) {
            manifests
                .extend(parse_one_of_many(&file.path, &file.content, &mut budget).map_err(|error| error.to_string())?);
        }
        // A deletion must not need the registry, and a deployer stores no copy of its payload.
        if let Some(hook) =
            manifests.iter().find(|it| it.body["metadata"]["annotations"][annotations::HOOK].is_string())
        {
            return Err(format!("{}: annotation {}: a deployer runs no delete hooks", hook.origin, annotations::HOOK));
        }
        if manifests.is_empty() && !self.allow_empty {
            return Err("no objects found in manifest".to_owned());
        }
        Ok(manifests)
    }
}

/// For one of several files. A layer without a title has no name to go by.
fn holds_manifests(path: &str) -> bool {
    let is_untitled_layer = path.strip_prefix("layer-").is_some_and(|index| index.parse::<u32>().is_ok());
    let is_hidden = path.split('/').any(|part| part.starts_with('.'));
    is_untitled_layer || (!is_hidden && [".yaml", ".yml", ".json"].iter().any(|suffix| path.ends_with(suffix)))
}

/// The nearest text that is valid as a label's value, or as the last part of a key.
fn label_value(text: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || "-_.".contains(c) { c } else { '_' };
    let cut: String = text.chars().map(allowed).take(63).collect();
    cut.trim_matches(|c: char| !c.is_ascii_alphanumeric()).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_makes_a_valid_label_value() {
        assert_eq!(label_value("1.0.0+build.7"), "1.0.0_build.7");
        assert_eq!(label_value(&format!("{}.-tail", "a".repeat(61))), "a".repeat(61));
        assert_eq!(label_value("+é"), "");
    }
}
