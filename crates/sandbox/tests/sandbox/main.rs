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
static SHARED: LazyLock<Sandbox> =
    LazyLock::new(|| Sandbox::start_blocking(Options { audit: true, ..Options::default() }).unwrap());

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
    let holds = async || json!(api.get_opt(name).await.unwrap()).pointer(pointer) == Some(&expected);
    eventually(&format!("{name} has {expected} at {pointer}"), holds).await;
}
