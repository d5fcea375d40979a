//! `/healthz` and `/readyz`. Each answers with one line that says why.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use parking_lot::Mutex;
use tidewright_cluster::{Client, View};
use tokio::time::timeout;

use crate::metrics;
use crate::server::{Answer, Identity, plain};

/// A queue that starts no pass for this long, though none is running, is stuck.
const LONGEST_STANDSTILL: Duration = Duration::from_secs(300);
const API_SERVER_DEADLINE: Duration = Duration::from_secs(4);

#[derive(Clone, PartialEq)]
pub enum Phase {
    /// It could not work if it had to.
    Unable(String),
    /// It is ready, since it serves the webhook, and since a rollout must not wait for a new replica to lead.
    StandingBy(String),
    Leading,
}

#[derive(Clone)]
pub struct Probes {
    phase: Arc<Mutex<Phase>>,
    client: Client,
    webhook: Option<Identity>,
}

impl Probes {
    pub fn new(client: &Client, webhook: Option<Identity>) -> Self {
        Self { phase: Arc::new(Mutex::new(Phase::Unable("starting".to_owned()))), client: client.clone(), webhook }
    }

    /// Logs a new reason for not working.
    pub fn enter(&self, phase: Phase) {
        metrics::set_active(phase == Phase::Leading);
        if std::mem::replace(&mut *self.phase.lock(), phase.clone()) != phase {
            match phase {
                Phase::Unable(reason) => tracing::warn!("writing nothing: {reason}"),
                Phase::StandingBy(reason) => tracing::info!("standing by: {reason}"),
                Phase::Leading => {}
            }
        }
    }

    pub async fn answer(self, path: String) -> Answer {
        let verdict = match path.as_str() {
            "/healthz" => liveness(),
            "/readyz" => self.readiness().await,
            _ => return plain(StatusCode::NOT_FOUND, "there are /healthz and /readyz"),
        };
        match verdict {
            Ok(line) => plain(StatusCode::OK, &line),
            Err(line) => plain(StatusCode::SERVICE_UNAVAILABLE, &line),
        }
    }

    async fn readiness(&self) -> Result<String, String> {
        let phase = self.phase.lock().clone();
        let line = match phase {
            Phase::Unable(reason) => return Err(reason),
            Phase::Leading if metrics::running().is_empty() => return Err("filling the caches".to_owned()),
            Phase::Leading => "running".to_owned(),
            Phase::StandingBy(reason) => format!("standing by: {reason}"),
        };
        if self.webhook.as_ref().is_some_and(|identity| !identity.is_set()) {
            return Err("the webhook has no certificate yet".to_owned());
        }
        match timeout(API_SERVER_DEADLINE, self.client.get("/version", View::Whole)).await {
            Ok(answer) => answer.map(|_| line).map_err(|error| error.to_string()),
            Err(_) => Err("the API server does not answer".to_owned()),
        }
    }
}

/// Fails only for what a restart would cure.
fn liveness() -> Result<String, String> {
    match metrics::running().iter().find(|it| it.load().standstill > LONGEST_STANDSTILL) {
        Some(stuck) => Err(format!("the queue of the {} controller stands still", stuck.role().name())),
        None => Ok("ok".to_owned()),
    }
}
