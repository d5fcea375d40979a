//! The validating webhook. It only tells sooner what the controllers would report, apart from who may use an account.

mod certificates;
mod checks;

use std::sync::Arc;
use std::time::Duration;

use http::{Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::{Body, Incoming};
use serde::Deserialize;
use serde_json::{Value, json};
use tidewright_budget::{Shares, as_tenant};
use tidewright_cluster::{ApiError, Client};
use tidewright_engine::some_of;
use tidewright_notation::text::visible;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use self::certificates::Keeper;
use self::checks::Checks;
use crate::server::{self as server, Answer, Identity};
use crate::{Options, Webhook, metrics};

/// An object and its former state, each at the API server's limit.
const LARGEST_REVIEW: usize = 7 << 20;
/// Bounds the memory and the threads that reviews take.
const REVIEWS_AT_ONCE: usize = 16;
/// A review up to this size is read before it takes a turn, so that slow senders cannot hold all turns against it.
const SMALL_REVIEW: u64 = 256 << 10;
const LARGE_READS_AT_ONCE: usize = 8;
/// The longest that the API server can be told to wait.
const DEADLINE: Duration = Duration::from_secs(30);

/// Never returns.
pub async fn serve(listener: TcpListener, identity: Identity, client: Client, settings: Webhook, options: Options) {
    let namespace = options.namespace.clone();
    let keeper = Keeper { client: client.clone(), namespace, settings, identity: identity.clone() };
    let shared = Arc::new(Reviewer {
        checks: Checks { client, options },
        turns: Shares::new(REVIEWS_AT_ONCE, 1),
        large_reads: Semaphore::new(LARGE_READS_AT_ONCE),
    });
    let reviews = server::serve(listener, Some(identity), move |request| {
        let shared = shared.clone();
        async move {
            timeout(DEADLINE, answer(&shared, request)).await.unwrap_or_else(|_| undecided("the review took too long"))
        }
    });
    tokio::join!(keeper.run(), reviews);
}

struct Reviewer {
    checks: Checks,
    turns: Shares,
    large_reads: Semaphore,
}

/// What is read of a review before its turn.
#[derive(Default, Deserialize)]
struct Envelope {
    request: Address,
}

#[derive(Default, Deserialize)]
struct Address {
    #[serde(default)]
    namespace: String,
}

async fn answer(Reviewer { checks, turns, large_reads }: &Reviewer, request: Request<Incoming>) -> Answer {
    if request.uri().path() != "/validate" {
        return server::plain(StatusCode::NOT_FOUND, "there is /validate");
    }
    let is_small = request.body().size_hint().exact().is_some_and(|size| size <= SMALL_REVIEW);
    let _room = if is_small { None } else { Some(large_reads.acquire().await) };
    let body = Limited::new(request.into_body(), LARGEST_REVIEW).collect().await.unwrap_or_default().to_bytes();
    let tenant = Arc::from(serde_json::from_slice::<Envelope>(&body).unwrap_or_default().request.namespace);
    let _turn = turns.take(&tenant, 1).await;
    let review = serde_json::from_slice::<Value>(&body).unwrap_or_default();
    let request = &review["request"];
    if !request["uid"].is_string() {
        return server::plain(StatusCode::BAD_REQUEST, "expected an AdmissionReview");
    }
    let faults = match as_tenant(tenant, judge(checks, request)).await {
        Ok(faults) => faults,
        Err(error) => return undecided(&error.to_string()),
    };
    metrics::reviewed(if faults.is_empty() { "allowed" } else { "denied" });
    let mut response = json!({"uid": request["uid"], "allowed": faults.is_empty()});
    if !faults.is_empty() {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (kind, name) = (text(&request["kind"]["kind"]), text(&request["object"]["metadata"]["name"]));
        response["status"] =
            json!({"code": 400, "message": visible(&format!("{kind} {name}: {}", some_of(faults, "; ")))});
    }
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
    server::answer(StatusCode::OK, "application/json", review.to_string())
}

/// Leaves the decision to the failure policy.
fn undecided(cause: &str) -> Answer {
    metrics::reviewed("error");
    tracing::warn!(cause, "an object could not be reviewed");
    server::plain(StatusCode::INTERNAL_SERVER_ERROR, cause)
}

async fn judge(checks: &Checks, request: &Value) -> Result<Vec<String>, ApiError> {
    let (object, former) = (&request["object"], &request["oldObject"]);
    // Finalizers, labels and the emergency brake are never in question.
    let but_suspend = |object: &Value| {
        let mut spec = object["spec"].as_object().cloned().unwrap_or_default();
        spec.remove("suspend");
        spec
    };
    if object.is_null() || (!former.is_null() && but_suspend(object) == but_suspend(former)) {
        return Ok(Vec::new());
    }
    let mut faults = checks.faults(object).await?;
    if !faults.is_empty() && !former.is_null() {
        // A fault that is stored already must not stand in the way of other changes.
        let known = checks.faults(former).await?;
        faults.retain(|fault| !known.contains(fault));
    }
    faults.extend(checks.account_fault(object, &request["userInfo"]).await?);
    Ok(faults)
}
