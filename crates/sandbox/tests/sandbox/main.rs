//! Runs the real programs, which `make test` puts on `PATH`.

mod api_server;
mod lifetime;
mod workloads;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::core::v1::{Namespace, ServiceAccount};
use kube::api::PostParams;
use kube::{Api, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tidewright_sandbox::{Options, Sandbox};

/// Started by whichever test comes first, and used long after that test's thread and runtime have ended.
static SHARED: LazyLock<Sandbox> = LazyLock::new(|| {
    let sandbox = Sandbox::start_blocking(Options { audit: true, real_node: is_real(), ..Options::default() }).unwrap();
    if is_real() {
        sandbox.add_stand_in(workloads::IMAGE, tidewright_sandbox::IDLE).unwrap();
    }
    sandbox
});

/// `make test-node` runs the same scenarios with a real node.
fn is_real() -> bool {
    std::env::var_os("SANDBOX_NODE").is_some_and(|node| node == "real")
}

async fn eventually(claim: &str, mut holds: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds().await {
        assert!(Instant::now() < deadline, "never saw that {claim}");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

async fn create<K: Clone + std::fmt::Debug + Serialize + DeserializeOwned>(api: &Api<K>, object: Value) -> K {
    api.create(&PostParams::default(), &serde_json::from_value(object).unwrap()).await.unwrap()
}

/// A namespace of the shared sandbox that is ready for Pods.
struct Space(&'static str);

impl Space {
    async fn new(name: &'static str) -> Self {
        create(&Api::<Namespace>::all(SHARED.client()), json!({"metadata": {"name": name}})).await;
        let space = Self(name);
        let accounts = space.api::<ServiceAccount>();
        eventually("the default account exists", async || accounts.get("default").await.is_ok()).await;
        space
    }

    fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::namespaced(SHARED.client(), self.0)
    }
}

/// Waits until the JSON pointer leads to `expected` in the named object.
async fn reaches<K>(api: &Api<K>, name: &str, pointer: &str, expected: Value)
where
    K: Clone + std::fmt::Debug + Serialize + DeserializeOwned,
{
    shows(api, name, |object| object.pointer(pointer).cloned().unwrap_or(json!("absent")), expected).await;
}

async fn shows<K>(api: &Api<K>, name: &str, view: impl Fn(&Value) -> Value, expected: Value)
where
    K: Clone + std::fmt::Debug + Serialize + DeserializeOwned,
{
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        let object = json!(api.get_opt(name).await.unwrap());
        let seen = view(&object);
        if seen == expected {
            return;
        }
        assert!(Instant::now() < deadline, "{name} shows\n{seen}\nand not\n{expected}\n{}", object["status"]);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
