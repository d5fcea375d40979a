//! Every kind of owner behind one handle, for tests that hold for all of them.

use std::cell::{Cell, RefCell};
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use crate::harness::{BINARY, User, eventually, message};
use crate::ocm::support::{self, ALL_VERBS, Chain, NAME, condition};

/// Every command gets 512 MiB of memory and 30 s of CPU time.
const CAPS: &str = "ulimit -d 524288 -t 30";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Component,
    NamespacedDeployer,
    Deployer,
    Release,
}

pub struct Owner {
    pub sort: Sort,
    chain: Chain,
    /// The address under which the operator finds the registry, if it is not the registry's own.
    pub read_through: Option<String>,
    revision: Cell<u32>,
    last_command: RefCell<Option<Output>>,
}

impl std::ops::Deref for Owner {
    type Target = Chain;

    fn deref(&self) -> &Chain {
        &self.chain
    }
}

impl Owner {
    pub fn new(sort: Sort, chain: Chain) -> Self {
        if matches!(sort, Sort::Component | Sort::NamespacedDeployer) {
            chain.grant(&ALL_VERBS);
        }
        Self { sort, chain, read_through: None, revision: Cell::new(0), last_command: RefCell::default() }
    }

    pub fn address(&self) -> (&'static str, &'static str) {
        match self.sort {
            Sort::Component => ("Component", "app"),
            Sort::NamespacedDeployer => (support::DEPLOYER, "app"),
            Sort::Deployer => (support::CLUSTER_DEPLOYER, "$NS"),
            Sort::Release => unreachable!("a release is no object"),
        }
    }

    /// How a command names it.
    pub fn reference(&self) -> String {
        let name = if self.sort == Sort::Deployer { &self.namespace } else { "app" };
        format!("{:?}/{name}", self.sort).to_lowercase()
    }

    /// Someone at a terminal in its namespace.
    pub fn user(&self) -> User {
        User { scene: Some(self.world.scene_in(&self.namespace)), ..User::offline() }
    }

    pub fn configure(&self, spec: Value) {
        self.patch(self.address().0, self.address().1, json!({"spec": spec}));
    }

    #[track_caller]
    pub fn await_status(&self, holds: impl Fn(&Value) -> bool) -> Value {
        self.await_that(self.address().0, self.address().1, |owner| holds(&owner["status"]))["status"].take()
    }

    fn command(&self, args: &[&str]) {
        let mut command = Command::new("bash");
        command.args(["-c", &format!("{CAPS} && exec \"$@\""), "bash", BINARY]);
        command
            .args(args)
            .args(["--yes", "--namespace", &self.namespace])
            .env("KUBECONFIG", self.world.sandbox.kubeconfig());
        self.last_command.replace(Some(command.stdin(Stdio::null()).output().unwrap()));
    }

    /// Starts a new revision. Its objects are in the test's namespace unless they name another.
    pub fn want(&self, manifests: &[Value]) {
        let mut manifests = manifests.to_vec();
        for manifest in manifests.iter_mut().filter(|manifest| manifest["metadata"]["namespace"].is_null()) {
            manifest["metadata"]["namespace"] = json!("$NS");
        }
        self.want_text(&self.text(&manifests));
    }

    pub fn want_text(&self, text: &str) {
        self.revision.set(self.revision.get() + 1);
        let (text, is_first) = (self.expand(text), self.revision.get() == 1);
        match self.sort {
            Sort::Component => self.start("app", json!({"serviceAccountName": "deployer"}), &[text]),
            Sort::Release => {
                let file = self.world.sandbox.dir().join(format!("{}.yaml", self.namespace));
                std::fs::write(&file, text).unwrap();
                self.command(&["apply", "app", file.to_str().unwrap(), "--timeout=100s"]);
            }
            Sort::NamespacedDeployer | Sort::Deployer => {
                let version = tidewright_ocm::NewComponent::new(NAME, &format!("{}.0.0", self.revision.get()), "acme");
                self.push(&version.with_blob("manifests", "application/yaml", text));
                if is_first {
                    let url =
                        format!("http://{}/{}", self.read_through.as_ref().unwrap_or(&self.registry), self.namespace);
                    self.repository(json!({"repositorySpec": {"type": "OCIRegistry", "baseUrl": url}}));
                    self.follow(json!({}));
                    self.resource(json!({}));
                    let spec = json!({"wait": true});
                    if self.sort == Sort::Deployer { self.cluster_deployer(spec) } else { self.deployer(spec) }
                }
            }
        }
    }

    /// What the last command printed. It must have succeeded or failed as expected.
    #[track_caller]
    fn printed(&self, succeeded: bool) -> String {
        let output = self.last_command.borrow().clone().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.success(), succeeded, "{text}");
        text
    }

    #[track_caller]
    pub fn await_settled(&self) {
        match self.sort {
            Sort::Component => drop(self.await_ready("app")),
            Sort::Release => drop(self.printed(true)),
            _ => {
                drop(self.await_verdict(self.address().0, "Succeeded", &format!("{NAME}:{}.0.0", self.revision.get())))
            }
        }
    }

    #[track_caller]
    pub fn settle(&self, manifests: &[Value]) {
        self.want(manifests);
        self.await_settled();
    }

    /// Waits until the owner is not ready and says `text`. Returns all that it says.
    #[track_caller]
    pub fn await_complaint(&self, text: &str) -> String {
        let text = self.expand(text);
        if self.sort == Sort::Release {
            let printed = self.printed(false);
            assert!(printed.contains(&text), "expected {text:?} in {printed}");
            return printed;
        }
        let (kind, name) = self.address();
        eventually(&format!("{kind} to say {text:?}"), || {
            let owner = self.get(kind, name);
            let says = condition(&owner, "Ready")["status"] != "True" && message(&owner).contains(&text);
            says.then(|| owner["status"].to_string()).ok_or(message(&owner).to_owned())
        })
    }

    pub fn start_removal(&self) {
        match self.sort {
            Sort::Release => self.command(&["delete", "app", "--timeout=100s"]),
            _ => self.delete(self.address().0, self.address().1),
        }
    }

    #[track_caller]
    pub fn await_removal(&self) {
        match self.sort {
            Sort::Release => drop(self.printed(true)),
            _ => self.await_gone(self.address().0, self.address().1),
        }
    }

    /// Stops asking the registry for versions, which would go on for as long as the world does.
    pub fn retire(&self) {
        if matches!(self.sort, Sort::NamespacedDeployer | Sort::Deployer) {
            self.follow(json!({"interval": "1h"}));
        }
    }
}

/// Runs `test` once for each sort of owner, each in a namespace of its own.
pub fn for_each(sorts: &[Sort], test: impl Fn(&Owner)) {
    for sort in sorts {
        println!("as a {sort:?}");
        let owner = Owner::new(*sort, Chain::shared("case"));
        test(&owner);
        owner.retire();
    }
}
