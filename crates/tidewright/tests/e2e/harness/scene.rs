use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};
use tidewright_cluster::{ApiError, Client, Patch, View};
use tidewright_engine::GroupKind;
use tidewright_sandbox::Request;

use super::{World, block_on, eventually};

/// One test's namespace, seen as an administrator. In every text, `$NS` stands for its name.
pub struct Scene {
    pub world: Arc<World>,
    pub namespace: String,
}

#[track_caller]
pub fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().expect("an object has a UID")
}

impl Scene {
    pub fn shared(name: &str) -> Self {
        World::shared().scene(name)
    }

    pub fn client(&self) -> &Client {
        &self.world.cluster.client
    }

    pub fn expand(&self, text: &str) -> String {
        text.replace("$NS", &self.namespace)
    }

    pub fn apply(&self, yaml: &str) {
        self.apply_as("test", yaml);
    }

    pub fn apply_as(&self, manager: &str, yaml: &str) {
        for document in tidewright_yaml::documents(self.expand(yaml).as_bytes()).unwrap() {
            self.apply_object(manager, &document.value).unwrap();
        }
    }

    pub fn apply_object(&self, manager: &str, object: &Value) -> Result<Value, ApiError> {
        let api_version = object["apiVersion"].as_str().unwrap();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let (kind, version) = (GroupKind::new(group, object["kind"].as_str().unwrap()), version.into());
        let resolve = || block_on(self.world.cluster.discovery.resolve(&kind, &version)).unwrap().ok_or(String::new());
        let resource = eventually(&format!("{kind} to be served"), resolve);
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or(&self.namespace);
        let path = resource.path(Some(namespace), object["metadata"]["name"].as_str().unwrap());
        block_on(self.client().patch(
            &format!("{path}?force=true&fieldManager={manager}"),
            Patch::Apply,
            object,
            View::Whole,
        ))
    }

    #[track_caller]
    pub fn path(&self, kind: &str, name: &str) -> String {
        self.world
            .resource(&self.expand(kind))
            .expect("the kind is served")
            .path(Some(&self.namespace), &self.expand(name))
    }

    pub fn find(&self, kind: &str, name: &str) -> Option<Value> {
        self.world.resource(&self.expand(kind))?;
        block_on(self.client().find(&self.path(kind, name), View::Whole)).unwrap()
    }

    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> Value {
        let Some(object) = self.find(kind, name) else { panic!("{kind} {name} does not exist") };
        object
    }

    pub fn exists(&self, kind: &str, name: &str) -> bool {
        self.find(kind, name).is_some()
    }

    pub fn list(&self, kind: &str) -> Vec<Value> {
        let collection = self.world.resource(&self.expand(kind)).unwrap().collection(Some(&self.namespace));
        block_on(self.client().get(&collection, View::Whole)).unwrap()["items"].as_array().cloned().unwrap_or_default()
    }

    /// A merge patch, or a JSON patch if it is a list. `name` may end in a subresource, as in `api/scale`.
    #[track_caller]
    pub fn patch_as(&self, manager: &str, kind: &str, name: &str, patch: Value) {
        let (name, subresource) = name.split_at(name.find('/').unwrap_or(name.len()));
        let path = format!("{}{subresource}?fieldManager={manager}", self.path(kind, name));
        let how = if patch.is_array() { Patch::Json } else { Patch::Merge };
        block_on(self.client().patch(&path, how, &patch, View::Whole)).unwrap();
    }

    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, patch: Value) {
        self.patch_as("someone", kind, name, patch);
    }

    #[track_caller]
    pub fn set_finalizers(&self, kind: &str, name: &str, finalizers: &[&str]) {
        self.patch(kind, name, json!({"metadata": {"finalizers": finalizers}}));
    }

    #[track_caller]
    pub fn delete(&self, kind: &str, name: &str) {
        block_on(self.client().delete(&self.path(kind, name), &json!({"propagationPolicy": "Background"}))).unwrap();
    }

    #[track_caller]
    pub fn await_that(&self, kind: &str, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{kind} {}/{name}", self.namespace), || match self.find(kind, name) {
            Some(object) if holds(&object) => Ok(object),
            Some(object) => Err(summary(object)),
            None => Err("it does not exist".to_owned()),
        })
    }

    #[track_caller]
    pub fn await_exists(&self, kind: &str, name: &str) -> Value {
        self.await_that(kind, name, |_| true)
    }

    #[track_caller]
    pub fn await_gone(&self, kind: &str, name: &str) {
        eventually(&format!("{kind} {name} to go"), || {
            self.find(kind, name).map_or(Ok(()), |object| Err(summary(object)))
        });
    }

    #[track_caller]
    pub fn await_event(&self, reason: &str, text: &str) -> Value {
        eventually(&format!("an event {reason} with {text:?}"), || {
            let events = self.list("Event");
            let says = |event: &&Value| {
                event["reason"] == reason && event["message"].as_str().is_some_and(|m| m.contains(text))
            };
            events
                .iter()
                .find(says)
                .cloned()
                .ok_or_else(|| events.iter().map(|e| format!("{} {}\n", e["reason"], e["message"])).collect())
        })
    }

    /// Lets the Pods go on that were held by [`tidewright_sandbox::HOLD_ANNOTATION`], once there is one.
    pub fn release_pods(&self) {
        let is_held = |pod: &Value| pod["metadata"]["annotations"][tidewright_sandbox::HOLD_ANNOTATION].is_string();
        let held = || Some(self.list("Pod")).filter(|pods| pods.iter().any(is_held)).ok_or("none".to_owned());
        for pod in eventually("a held Pod", held).iter().filter(|pod| is_held(pod)) {
            let patch = json!({"metadata": {"annotations": {tidewright_sandbox::HOLD_ANNOTATION: null}}});
            self.patch("Pod", pod["metadata"]["name"].as_str().unwrap(), patch);
        }
    }

    /// The real kubectl, in this namespace. Returns its output, and panics if it fails.
    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> String {
        let mut command = Command::new("kubectl");
        command
            .env("KUBECONFIG", self.world.sandbox.kubeconfig())
            .arg("--cache-dir")
            .arg(self.world.sandbox.dir().join("kubectl"));
        let output =
            command.args(["-n", &self.namespace]).args(args).output().expect("kubectl is on PATH; use `make test`");
        assert!(output.status.success(), "kubectl {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The operator's requests that concern this namespace, or a cluster-scoped object with its name in theirs.
    pub fn requests(&self) -> Vec<Request> {
        let is_named_after = |name: &str| name.split('.').any(|part| part == self.namespace);
        let mut requests = self.world.requests();
        requests.retain(|request| request.namespace == self.namespace || is_named_after(&request.name));
        requests
    }

    /// The operator's granted writes to members, in order, as in `patch configmaps/a`.
    pub fn member_writes(&self) -> Vec<String> {
        let is_own = |request: &Request| {
            request.resource == "events"
                || request.name.starts_with("tidewright.history.")
                || ["core.cs.sap.com", "delivery.ocm.software", "tidewright.dev"].contains(&&*request.group)
        };
        let writes =
            self.requests().into_iter().filter(|request| request.is_write() && request.code < 300 && !is_own(request));
        writes.map(|request| format!("{} {}/{}", request.verb, request.resource, request.name)).collect()
    }
}

fn summary(mut object: Value) -> String {
    object["metadata"]["managedFields"] = Value::Null;
    object.to_string().chars().take(4000).collect()
}
