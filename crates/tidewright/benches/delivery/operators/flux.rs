//! Stands in for Flux's source-controller, whose cost is then not held against Flux.

use std::net::SocketAddr;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use flate2::write::GzEncoder;
use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use crate::api::Api;
use crate::workload::{Files, object};

pub fn source_controller_manifests() -> Result<Vec<u8>> {
    let output = Command::new("flux").args(["install", "--export", "--components=source-controller"]).output();
    let output = output.context("cannot run flux; `make tools` installs it")?;
    ensure!(output.status.success(), "flux failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output.stdout)
}

/// It does not wait for readiness: Flux polls for that every few seconds, which would swamp its time.
pub fn kustomization(name: &str, source: &str, mut spec: Value) -> Value {
    spec["sourceRef"] = json!({"kind": "GitRepository", "name": source});
    spec["interval"] = "60m".into();
    spec["prune"] = true.into();
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, json!({"spec": spec}))
}

/// It does not wait for readiness, like `helm install`.
pub fn helm_release(name: &str, chart: &str, mut spec: Value) -> Value {
    spec["chartRef"] = json!({"kind": "HelmChart", "name": chart});
    spec["interval"] = "60m".into();
    spec["install"] = json!({"disableWait": true});
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, json!({"spec": spec}))
}

#[derive(Clone, Copy)]
pub enum SourceKind {
    GitRepository,
    HelmChart,
}

/// A source, and a server on loopback that answers every request with its newest artifact.
pub struct Artifacts {
    kind: SourceKind,
    source: Value,
    address: SocketAddr,
    archive: Arc<Mutex<Vec<u8>>>,
    server: JoinHandle<()>,
}

impl Artifacts {
    pub async fn serve(api: &Api, kind: SourceKind, name: &str) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        let (kind_name, mut spec) = match kind {
            SourceKind::GitRepository => ("GitRepository", json!({"url": format!("http://{address}/repository")})),
            SourceKind::HelmChart => {
                ("HelmChart", json!({"chart": name, "sourceRef": {"kind": "HelmRepository", "name": name}}))
            }
        };
        spec["interval"] = "60m".into();
        let source = object("source.toolkit.fluxcd.io/v1", kind_name, name, json!({"spec": spec}));
        api.apply(&source).await?;
        let archive = Arc::<Mutex<Vec<u8>>>::default();
        let served = archive.clone();
        let server = tokio::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                tokio::spawn(answer(connection, served.clone()));
            }
        });
        Ok(Self { kind, source, address, archive, server })
    }

    pub async fn publish(&self, api: &Api, files: &Files, revision: &str) -> Result<()> {
        let archive = match self.kind {
            SourceKind::GitRepository => pack(files, "")?,
            SourceKind::HelmChart => pack(files, "chart/")?,
        };
        let now = k8s_openapi::jiff::Timestamp::now().strftime("%FT%TZ").to_string();
        let artifact = json!({
            "path": "artifact.tar.gz",
            "url": format!("http://{}/artifact.tar.gz", self.address),
            "revision": revision,
            "digest": format!("sha256:{}", hex::encode(Sha256::digest(&archive))),
            "lastUpdateTime": now,
        });
        *self.archive.lock() = archive;
        let ready =
            json!({"type": "Ready", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": now});
        let status = json!({"observedGeneration": 1, "artifact": artifact, "conditions": [ready]});
        api.set_status(&self.source, status).await
    }
}

impl Drop for Artifacts {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(connection: TcpStream, archive: Arc<Mutex<Vec<u8>>>) -> std::io::Result<()> {
    let (reader, mut writer) = connection.into_split();
    let mut lines = BufReader::new(reader).lines();
    while let Some(line) = lines.next_line().await? {
        if line.is_empty() {
            let body = archive.lock().clone();
            let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
            writer.write_all(&[head.into_bytes(), body].concat()).await?;
        }
    }
    Ok(())
}

fn pack(files: &Files, folder: &str) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (path, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("{folder}{path}"), text.as_bytes())?;
    }
    Ok(archive.into_inner()?.finish()?)
}
