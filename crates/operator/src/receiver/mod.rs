//! Takes signed notices of pushes from Git servers.

mod notice;
mod relay;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use tidewright_cluster::Client;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use self::relay::Relay;
use crate::pushes::Topic;
use crate::server::{self, Answer, plain};
use crate::{Options, PushReceiver};

/// Anybody can send a body, so these two bound the memory that strangers can take.
const LARGEST_NOTICE: usize = 4 << 20;
const AT_ONCE: usize = 8;
const TIME_TO_SEND: Duration = Duration::from_secs(5);

/// The future never ends.
pub async fn start(
    settings: &PushReceiver,
    client: &Client,
    options: &Options,
) -> Result<impl Future<Output = ()> + use<>> {
    read_secret(&settings.secret_file).await?;
    let listener = server::listen("pushes", &settings.address).await?;
    let relay = Relay::new(client, &options.namespace, &options.sources.pushes);
    let shared = Arc::new((settings.secret_file.clone(), relay.clone(), Semaphore::new(AT_ONCE)));
    let serve = server::serve(listener, None, move |request| {
        let shared = shared.clone();
        async move { take(request, &shared.0, &shared.1, &shared.2).await }
    });
    Ok(async move {
        tokio::join!(serve, relay.listen());
    })
}

async fn read_secret(file: &Path) -> Result<String> {
    let bytes = tokio::fs::read(file).await.with_context(|| format!("cannot read {}", file.display()))?;
    let secret = tidewright_yaml::decode(&bytes).unwrap_or_default().trim().to_owned();
    ensure!(!secret.is_empty(), "{} must hold the secret for pushes, as text", file.display());
    Ok(secret)
}

async fn take(request: Request<Incoming>, secret_file: &Path, relay: &Relay, turns: &Semaphore) -> Answer {
    let (head, body) = request.into_parts();
    let unsigned = || plain(StatusCode::UNAUTHORIZED, "the push is not signed with this receiver's secret");
    if head.method != Method::POST {
        return plain(StatusCode::METHOD_NOT_ALLOWED, "pushes are posted");
    } else if !notice::may_be_signed(&head.headers) {
        return unsigned();
    }
    let turn = turns.acquire().await;
    let body = match timeout(TIME_TO_SEND, Limited::new(body, LARGEST_NOTICE).collect()).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(_)) => return plain(StatusCode::PAYLOAD_TOO_LARGE, "a notice may have 4 MiB"),
        Err(_) => return plain(StatusCode::REQUEST_TIMEOUT, "the notice did not arrive in time"),
    };
    let secret = read_secret(secret_file).await.inspect_err(|error| tracing::warn!("{error:#}"));
    if !secret.is_ok_and(|secret| notice::is_signed(&head.headers, &body, &secret)) {
        return unsigned();
    }
    let Some(repository) = notice::repository(&body) else { return plain(StatusCode::OK, "it names no repository") };
    drop((body, turn));
    tracing::debug!(%repository, "a push was announced");
    match relay.tell(Topic::of(&repository)).await {
        Ok(()) => plain(StatusCode::OK, "the repository is polled, if it is a source"),
        Err(error) => {
            tracing::warn!(%error, "cannot tell the other replicas of a push");
            plain(StatusCode::SERVICE_UNAVAILABLE, "the other replicas could not be told")
        }
    }
}
