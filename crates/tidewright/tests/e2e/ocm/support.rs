//! A chain whose objects are all named `app`, in a test's own namespace and its own part of a registry.

use std::ops::Deref;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tidewright_ocm::{Client, Config, NewComponent, Options, Padding, RepositorySpec, Session, SigningKey};

use crate::harness::manifests::{Manifest, object};
use crate::harness::{Scene, block_on, eventually, message, reason};

pub const API: &str = "delivery.ocm.software/v1alpha1";
pub const REPOSITORY: &str = "Repository.delivery.ocm.software";
pub const COMPONENT: &str = "Component.delivery.ocm.software";
pub const RESOURCE: &str = "Resource.delivery.ocm.software";
pub const DEPLOYER: &str = "NamespacedDeployer";
/// The one of a test is named after its namespace.
pub const CLUSTER_DEPLOYER: &str = "Deployer";
pub const NAME: &str = "acme.example/app";
pub const PART_OF: &str = "applyset.kubernetes.io/part-of";
pub const ALL_VERBS: [&str; 7] = ["get", "list", "watch", "create", "update", "patch", "delete"];

pub static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::generate().unwrap());

pub struct Chain {
    scene: Scene,
    /// `host:port`
    pub registry: String,
}

impl Deref for Chain {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.scene
    }
}

pub fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    let conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.into_iter().find(|condition| condition["type"] == name).unwrap_or(&Value::Null)
}

pub fn signed(component: NewComponent) -> NewComponent {
    component.signed("release", &KEY, Padding::Pss).unwrap()
}

pub fn cluster_role(name: &str) -> Value {
    object("rbac.authorization.k8s.io/v1", "ClusterRole", name)
}

impl Chain {
    pub fn shared(name: &str) -> Self {
        Self::new(Scene::shared(name))
    }

    pub fn new(scene: Scene) -> Self {
        Self { registry: scene.world.sandbox.registry_address().unwrap().to_owned(), scene }
    }

    pub fn url(&self) -> String {
        format!("http://{}/{}", self.registry, self.namespace)
    }

    pub fn session(url: &str) -> Session {
        Session::new(&Client::new(Options::default()), RepositorySpec::registry(url, "").unwrap(), Config::default())
    }

    pub fn text(&self, manifests: &[Value]) -> String {
        self.expand(&manifests.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n---\n"))
    }

    /// A version whose resource `manifests` holds these.
    pub fn version(&self, version: &str, manifests: &[Value]) -> NewComponent {
        NewComponent::new(NAME, version, "acme").with_blob("manifests", "application/yaml", self.text(manifests))
    }

    pub fn push(&self, component: &NewComponent) {
        block_on(Self::session(&self.url()).publish(component)).unwrap();
    }

    pub fn release(&self, version: &str, manifests: &[Value]) {
        self.push(&self.version(version, manifests));
    }

    pub fn create(&self, object: Value) {
        self.apply(&object.to_string());
    }

    /// Creates or replaces an object of the chain. `spec` is laid over `base`.
    pub fn link(&self, kind: &str, name: &str, mut base: Value, spec: Value) {
        base.as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
        self.create(object(API, kind, name).with("/spec", base));
    }

    pub fn repository(&self, spec: Value) {
        let base = json!({"interval": "1h", "repositorySpec": {"type": "OCIRegistry", "baseUrl": self.url()}});
        self.link("Repository", "app", base, spec);
    }

    pub fn follow(&self, spec: Value) {
        let base =
            json!({"interval": "300ms", "repositoryRef": {"name": "app"}, "component": NAME, "semver": ">=1.0.0"});
        self.link("Component", "app", base, spec);
    }

    pub fn resource(&self, spec: Value) {
        let base =
            json!({"componentRef": {"name": "app"}, "resource": {"byReference": {"resource": {"name": "manifests"}}}});
        self.link("Resource", "app", base, spec);
    }

    /// The chain down to its Resource.
    pub fn resolve(&self) {
        self.repository(json!({}));
        self.follow(json!({}));
        self.resource(json!({}));
    }

    pub fn deployer(&self, spec: Value) {
        self.link(DEPLOYER, "app", json!({"resourceRef": {"name": "app"}, "serviceAccountName": "deployer"}), spec);
    }

    pub fn cluster_deployer(&self, spec: Value) {
        self.link(CLUSTER_DEPLOYER, "$NS", json!({"resourceRef": {"name": "app", "namespace": "$NS"}}), spec);
    }

    /// Has the service account `deployer` exist, with just these verbs on everything.
    pub fn grant(&self, verbs: &[&str]) {
        let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}]);
        self.create(object("v1", "ServiceAccount", "deployer"));
        self.create(cluster_role("$NS").with("/rules", rules));
        self.bind("ClusterRoleBinding", "deployer", "$NS");
        for verb in ALL_VERBS {
            self.await_right("deployer", verb, verbs.contains(&verb));
        }
    }

    pub fn bind(&self, kind: &str, account: &str, cluster_role: &str) {
        let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": cluster_role});
        let subjects = json!([{"kind": "ServiceAccount", "name": account, "namespace": "$NS"}]);
        self.create(
            object("rbac.authorization.k8s.io/v1", kind, "$NS").with("/roleRef", role).with("/subjects", subjects),
        );
    }

    /// The authoriser hears of a changed role a moment later.
    pub fn await_right(&self, account: &str, verb: &str, is_granted: bool) {
        let attributes = json!({"verb": verb, "resource": "configmaps", "namespace": self.namespace});
        let user = format!("system:serviceaccount:{}:{account}", self.namespace);
        let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
        eventually("RBAC to follow", || {
            let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
            let answer = block_on(self.client().post(path, &review, tidewright_cluster::View::Whole)).unwrap();
            (answer["status"]["allowed"] == is_granted).then_some(()).ok_or(answer.to_string())
        });
    }

    /// Releases 1.0.0, and has a NamespacedDeployer that may do anything deliver it.
    #[track_caller]
    pub fn deploy(&self, spec: Value, manifests: &[Value]) -> Value {
        self.release("1.0.0", manifests);
        self.grant(&ALL_VERBS);
        self.resolve();
        self.deployer(spec);
        self.await_version("1.0.0")
    }

    #[track_caller]
    pub fn await_version(&self, version: &str) -> Value {
        self.await_verdict(DEPLOYER, "Succeeded", &format!("Applied {NAME}:{version}, resource"))
    }

    /// Waits until `Ready` has this reason for the newest generation, and a message that contains `text`.
    #[track_caller]
    pub fn await_verdict(&self, kind: &str, expected: &str, text: &str) -> Value {
        let (name, text) = (if kind == CLUSTER_DEPLOYER { "$NS" } else { "app" }, self.expand(text));
        eventually(&format!("{kind} in {} to say {expected}: {text}", self.namespace), || {
            let object = self.get(kind, name);
            let ready = condition(&object, "Ready");
            let is_current = ready["observedGeneration"] == object["metadata"]["generation"];
            let holds = is_current && reason(&object) == expected && message(&object).contains(&text);
            holds.then(|| object.clone()).ok_or(ready.to_string())
        })
    }

    #[track_caller]
    pub fn await_value(&self, config_map: &str, value: &str) -> Value {
        self.await_that("ConfigMap", config_map, |found| found["data"]["key"] == value)
    }

    #[track_caller]
    pub fn assert_repaired(&self, config_map: &str, value: &str) {
        self.patch("ConfigMap", config_map, json!({"data": {"key": "edited"}}));
        self.await_value(config_map, value);
    }

    #[track_caller]
    pub fn undeploy(&self) {
        self.delete(DEPLOYER, "app");
        self.await_gone(DEPLOYER, "app");
    }
}
