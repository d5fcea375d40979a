//! Stands in for a scheduler, a kubelet and a storage provisioner, by writing the status that they would.

mod pod_status;
mod pods;
mod shared;
mod volumes;

use std::thread::JoinHandle;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client, Config};
use serde_json::json;
use tokio::sync::oneshot;

pub use pod_status::{DELAY_ANNOTATION, FAIL_ANNOTATION, HOLD_ANNOTATION};
use shared::MANAGER;
pub use shared::NAME;

pub const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

/// Runs on a thread and runtime of its own, because the caller's runtime may end long before the sandbox.
pub(crate) struct SimulatedNode {
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl SimulatedNode {
    /// Beside a real node it only provisions volumes.
    pub async fn start(config: Config, is_beside_real_node: bool) -> Result<Self> {
        if !is_beside_real_node {
            register(Client::try_from(config.clone())?).await.context("cannot register the simulated node")?;
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let client = {
            let _entered = runtime.enter();
            Client::try_from(config)?
        };
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().name(MANAGER.into()).spawn(move || {
            if !is_beside_real_node {
                runtime.spawn(pods::run(client.clone()));
            }
            runtime.spawn(volumes::bind_claims(client.clone()));
            runtime.spawn(volumes::reclaim_volumes(client));
            let _ = runtime.block_on(stopped);
        })?;
        Ok(Self { running: Some((stop, thread)) })
    }
}

impl Drop for SimulatedNode {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn register(client: Client) -> kube::Result<()> {
    let room = json!({"cpu": "1000", "memory": "1Ti", "pods": "100000"});
    let node = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": NAME, "labels": {
            "kubernetes.io/hostname": NAME, "kubernetes.io/os": "linux", "kubernetes.io/arch": ARCHITECTURE,
        }},
        "status": {
            "capacity": room,
            "allocatable": room,
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "conditions": [{"type": "Ready", "status": "True", "reason": "Simulated", "message": "No container runs"}],
        },
    });
    let (nodes, params) = (Api::<Node>::all(client), PatchParams::apply(MANAGER).force());
    nodes.patch(NAME, &params, &Patch::Apply(&node)).await?;
    nodes.patch_status(NAME, &params, &Patch::Apply(&node)).await?;
    Ok(())
}
