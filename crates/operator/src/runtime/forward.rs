//! Sends owners' events to a Flux notification controller, in the background.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures::StreamExt;
use http::header::CONTENT_TYPE;
use kube::client::Body;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::Event;
use crate::metrics;

const BACKLOG: usize = 1024;
const IN_FLIGHT: usize = 4;
const DEADLINE: Duration = Duration::from_secs(10);
const PAUSES: [Duration; 4] = [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(4), Duration::from_secs(15)];
/// The receiver's limit.
const LONGEST_MESSAGE: usize = 39_000;

#[derive(Clone, Debug)]
pub struct Forwarder(mpsc::Sender<String>);

impl Forwarder {
    /// Errors do not repeat the address, which may hold a token.
    pub fn start(address: &str) -> Result<Self> {
        let url = address.parse().ok().filter(|url: &http::Uri| matches!(url.scheme_str(), Some("http" | "https")));
        let url = url.context("--events-address must be an http or https URL")?;
        let path = url.path_and_query().map_or("/", |path| path.as_str()).to_owned();
        let mut origin = url.into_parts();
        origin.path_and_query = Some(http::uri::PathAndQuery::from_static("/"));
        let mut config = kube::Config::new(http::Uri::from_parts(origin)?);
        config.default_retry = false;
        let client = kube::Client::try_from(config).context("cannot make a client for --events-address")?;
        let (sender, mut receiver) = mpsc::channel(BACKLOG);
        let backlog = futures::stream::poll_fn(move |context| receiver.poll_recv(context));
        tokio::spawn(backlog.for_each_concurrent(IN_FLIGHT, move |event| deliver(client.clone(), path.clone(), event)));
        Ok(Self(sender))
    }

    pub fn send(&self, event: &Event) {
        let body = json!({
            "involvedObject": event.about,
            "severity": if event.is_warning { "error" } else { "info" },
            "timestamp": super::now(),
            "message": &event.message[..event.message.floor_char_boundary(LONGEST_MESSAGE)],
            "reason": event.reason,
            "metadata": event.annotations,
            "reportingController": event.source,
            "reportingInstance": super::host_name(),
        });
        if self.0.try_send(body.to_string()).is_err() {
            metrics::event_forwarded("dropped");
        }
    }
}

async fn deliver(client: kube::Client, path: String, event: String) {
    let mut cause = String::new();
    for pause in PAUSES {
        sleep(pause).await;
        match post(&client, &path, &event).await {
            Ok(()) => return metrics::event_forwarded("sent"),
            Err(error) => cause = error.root_cause().to_string(),
        }
    }
    metrics::event_forwarded("failed");
    tracing::warn!(%cause, "an event did not reach the receiver at --events-address");
}

async fn post(client: &kube::Client, path: &str, event: &str) -> Result<()> {
    let request = http::Request::post(path).header(CONTENT_TYPE, "application/json");
    let status = timeout(DEADLINE, client.send(request.body(Body::from(event.as_bytes().to_vec()))?)).await??.status();
    // The receiver answers 429 to an event that it has had already.
    if !status.is_success() && status != 429 {
        bail!("it answered {status}");
    }
    Ok(())
}
