//! Takes steps with Helm, with the command line or with a Component.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tidewright_sandbox::{NUMBERED_OPERATORS, Request};

use super::course::{Action, RELEASE, Step};
use super::observation::{Observation, Observer, Outcome};
use crate::harness::{Ran, User, World, let_time_pass, message};

/// Below the harness's patience, so that a step that hangs is an outcome to compare.
const TIMEOUT_SECONDS: u64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Helm,
    Release,
    Component,
}

pub struct Side {
    tool: Tool,
    pub user: User,
    /// In whose name the commands run, so that the audit log tells them from all others.
    login: String,
    requests_seen: usize,
    observer: Observer,
}

impl Side {
    /// The name of the namespace must occur in no other of that world.
    pub fn new(tool: Tool, world: &Arc<World>, namespace: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let login = format!("operator-{}", COUNT.fetch_add(1, Ordering::Relaxed) % NUMBERED_OPERATORS + 1);
        let scene = world.scene_in(namespace);
        scene.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}");
        // Pods are refused until then.
        scene.await_exists("ServiceAccount", "default");
        let user = User { scene: Some(scene), ..User::offline() };
        let mut side = Self { tool, user, login, requests_seen: 0, observer: Observer::default() };
        side.new_requests();
        side
    }

    pub fn take(&mut self, step: &Step) -> Observation {
        let (outcome, said) = match self.tool {
            Tool::Helm => self.with_helm(step),
            Tool::Release => self.with_release(step),
            Tool::Component => self.with_component(step),
        };
        let requests = self.new_requests();
        self.observer.observe(&self.user, &requests, outcome, said)
    }

    fn new_requests(&mut self) -> Vec<Request> {
        let mut requests = match self.tool {
            Tool::Component => self.user.requests(),
            Tool::Helm | Tool::Release => self.user.world.sandbox.requests(&self.login),
        };
        let seen = std::mem::replace(&mut self.requests_seen, requests.len());
        requests.split_off(seen)
    }

    fn run(&self, step: &Step, line: &str) -> Ran {
        step.write(self.user.home.path(), |text| self.user.expand(text));
        let mut command = self.user.command(&format!("exec {line} -n $NS --timeout {TIMEOUT_SECONDS}s"));
        command.env("KUBECONFIG", self.user.world.sandbox.kubeconfig_for(&self.login));
        self.user.spawn(command).finish()
    }

    fn with_helm(&self, step: &Step) -> (Outcome, String) {
        let line = match step.action {
            // Tidewright starts no revision for it, and the revisions of both have to stay aligned.
            Action::UnchangedApply => return (Outcome::Succeeded, String::new()),
            Action::Delete => format!("helm uninstall {RELEASE} --wait"),
            _ => format!("helm upgrade --install {RELEASE} chart -f values.yaml --wait --wait-for-jobs"),
        };
        let ran = self.run(step, &line);
        let outcome = match ran.code {
            Some(0) => Outcome::Succeeded,
            _ if ran.err.contains("context deadline exceeded") => Outcome::TimedOut,
            _ => Outcome::Failed,
        };
        (outcome, ran.err)
    }

    fn with_release(&self, step: &Step) -> (Outcome, String) {
        let line = match step.action {
            Action::Delete => format!("tidewright delete {RELEASE} -o json"),
            _ => format!("tidewright apply {RELEASE} chart -f values.yaml -o json"),
        };
        let ran = self.run(step, &line);
        let outcome = match ran.code {
            Some(0) => Outcome::Succeeded,
            _ if serde_json::from_str(&ran.out).is_ok_and(|it: Value| it["outcome"] == "TimedOut") => Outcome::TimedOut,
            _ => Outcome::Failed,
        };
        (outcome, ran.err)
    }

    fn with_component(&self, step: &Step) -> (Outcome, String) {
        let scene = &self.user;
        if step.action == Action::Delete {
            scene.delete("Component", RELEASE);
            return self
                .await_component(|component| (component["status"]["state"] == "Error").then_some(Outcome::Failed));
        }
        let files = step.chart.iter().map(|(name, text)| (name.clone(), scene.expand(str::from_utf8(text).unwrap())));
        scene.publish_files(RELEASE, files.collect());
        scene.component(RELEASE, json!({"values": tidewright_yaml::value(step.values.as_bytes()).unwrap()}));
        if step.action == Action::UnchangedApply {
            scene.reconcile_now(RELEASE);
        }
        let revision = format!("generation:{}", scene.get("Blueprint", RELEASE)["metadata"]["generation"]);
        let ended = self.await_component(|component| match component["status"]["state"].as_str()? {
            "Ready" if component["status"]["lastAppliedRevision"] == revision => Some(Outcome::Succeeded),
            "Error" if component["status"]["lastAttemptedRevision"] == revision => Some(Outcome::Failed),
            _ => None,
        });
        if ended.0 == Outcome::Failed {
            // Unlike a command, the operator is still there after a failure, and must not go on.
            let_time_pass();
        }
        ended
    }

    /// Until it is gone, or has an outcome.
    fn await_component(&self, outcome: impl Fn(&Value) -> Option<Outcome>) -> (Outcome, String) {
        let deadline = Instant::now() + Duration::from_secs(TIMEOUT_SECONDS);
        while let Some(component) = self.user.find("Component", RELEASE) {
            if let Some(outcome) = outcome(&component).or((Instant::now() > deadline).then_some(Outcome::TimedOut)) {
                return (outcome, message(&component).to_owned());
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        (Outcome::Succeeded, String::new())
    }
}
