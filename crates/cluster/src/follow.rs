//! Lists a collection, then watches it, for as long as the caller wants.
//!
//! The client library's watcher does not tell at which version a list was taken. Our caches need that, to merge the
//! replies to their own writes with the watch without ever going back in time.

use std::convert::Infallible;
use std::time::Duration;

use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tidewright_engine::backoff;
use tokio::time::{Instant, sleep, timeout};

use crate::client::parse;
use crate::{ApiError, Client, View, encode};

/// The server ends a watch after this long. One that outlasts it has lost its connection without a word.
const WATCH_SECONDS: u64 = 600;
const LARGEST_EVENT: usize = 16 << 20;

#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// A list begins. It may be given up and begun again.
    ListStarted,
    Listed(&'a RawValue),
    /// The listed objects are all that existed at this version.
    ListDone(&'a str),
    Changed(&'a RawValue),
    /// Deleted, or no longer selected.
    Removed(&'a RawValue),
    /// It is tried again, with backoff.
    Failed(&'a ApiError),
}

impl<'a> Event<'a> {
    pub fn object(&self) -> Option<&'a RawValue> {
        if let Self::Listed(raw) | Self::Changed(raw) | Self::Removed(raw) = self { Some(raw) } else { None }
    }
}

#[derive(Clone)]
pub struct Feed {
    pub client: Client,
    pub collection: String,
    /// Empty, or selectors such as `labelSelector=a`.
    pub query: String,
    pub view: View,
}

/// What a feed tells first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    List,
    /// From the API server's cache, which is several times as fast and may lag. Fit for display, and for no decision.
    CachedList,
    /// `ListDone` tells that changes are reported from now on, and that earlier ones were missed.
    Nothing,
}

/// Resource versions of one kind are numbers that grow. Where a server makes them opaque, all count as 0.
pub(crate) fn ordinal(resource_version: &str) -> u64 {
    resource_version.parse().unwrap_or(0)
}

impl Feed {
    /// Never returns: drop the future to stop.
    pub async fn follow(self, sink: impl FnMut(Event<'_>)) {
        self.follow_after(Opening::List, sink).await;
    }

    pub async fn follow_after(self, opening: Opening, mut sink: impl FnMut(Event<'_>)) {
        let mut failures = 0;
        loop {
            let started = Instant::now();
            let Err(error) = self.follow_from_now(opening, &mut sink).await;
            if error.code != 410 {
                sink(Event::Failed(&error));
            }
            if matches!(error.code, 403..=405) {
                failures = failures.max(5) + 1;
                sleep(backoff(Duration::from_millis(100), failures, Duration::from_secs(120))).await;
            } else {
                failures = if started.elapsed() > Duration::from_secs(60) { 0 } else { failures };
                sleep(backoff(Duration::from_millis(100), failures, Duration::from_secs(10))).await;
                failures += 1;
            }
        }
    }

    /// Resumes a watch only while the server stays within reach and keeps its time. One that was away may have come
    /// back with a restored etcd, and would resume without a word.
    async fn follow_from_now(
        &self,
        opening: Opening,
        sink: &mut impl FnMut(Event<'_>),
    ) -> Result<Infallible, ApiError> {
        let mut version =
            if opening == Opening::Nothing { self.present_version().await? } else { self.list(opening, sink).await? };
        sink(Event::ListDone(&version));
        loop {
            let started = Instant::now();
            self.watch(&mut version, sink).await?;
            if started.elapsed() < Duration::from_secs(WATCH_SECONDS) {
                // A server that ends every watch at once must not be asked in a busy loop.
                sleep(Duration::from_millis(200).saturating_sub(started.elapsed())).await;
                if ordinal(&self.present_version().await?) < ordinal(&version) {
                    return Err(ApiError::other("the cluster has gone back in time"));
                }
            }
        }
    }

    async fn list(&self, opening: Opening, sink: &mut impl FnMut(Event<'_>)) -> Result<String, ApiError> {
        sink(Event::ListStarted);
        let mut token = None;
        loop {
            let cached = (opening == Opening::CachedList && token.is_none()).then_some("resourceVersion=0");
            let query = cached.map_or(self.query.clone(), |cached| format!("{cached}&{}", self.query));
            let page =
                self.client.page(&self.collection, query.trim_end_matches('&'), self.view, token.as_deref()).await?;
            page.raw_items().for_each(|item| sink(Event::Listed(item)));
            token = page.next();
            if token.is_none() {
                return Ok(page.resource_version().to_owned());
            }
        }
    }

    async fn present_version(&self) -> Result<String, ApiError> {
        let page = self.client.get_as(&format!("{}?limit=1", self.collection), View::Metadata.of_list()).await?;
        Ok(page["metadata"]["resourceVersion"].as_str().unwrap_or_default().to_owned())
    }

    async fn watch(&self, version: &mut String, sink: &mut impl FnMut(Event<'_>)) -> Result<(), ApiError> {
        let path = format!(
            "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}&resourceVersion={}&{}",
            self.collection,
            encode(version),
            self.query
        );
        let mut body = self.client.stream(path.trim_end_matches('&'), self.view).await?;
        let read = async {
            let mut line = Vec::new();
            while let Some(Ok(frame)) = body.frame().await {
                let Ok(data) = frame.into_data() else { continue };
                for piece in data.split_inclusive(|byte| *byte == b'\n') {
                    if line.len() + piece.len() > LARGEST_EVENT {
                        return Err(ApiError::other("a watch event is larger than any object"));
                    }
                    line.extend_from_slice(piece);
                    if piece.ends_with(b"\n") {
                        deliver(&std::mem::take(&mut line), version, sink)?;
                    }
                }
            }
            Ok(())
        };
        let silent = |_| ApiError::other("the watch fell silent");
        timeout(Duration::from_secs(WATCH_SECONDS + 30), read).await.map_err(silent)?
    }
}

fn deliver(line: &[u8], version: &mut String, sink: &mut impl FnMut(Event<'_>)) -> Result<(), ApiError> {
    #[derive(Deserialize)]
    struct Line<'a> {
        r#type: &'a str,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    #[derive(Deserialize)]
    struct Object {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Metadata {
        resource_version: String,
    }
    let Line { r#type, object } = serde_json::from_slice(line)
        .map_err(|error| ApiError::other(format!("a watch event cannot be read: {error}")))?;
    match r#type {
        "ERROR" => return Err(ApiError::from_status(&parse(object.get().as_bytes())?)),
        "ADDED" | "MODIFIED" => sink(Event::Changed(object)),
        "DELETED" => sink(Event::Removed(object)),
        _ => {}
    }
    *version = parse::<Object>(object.get().as_bytes())?.metadata.resource_version;
    Ok(())
}
