//! Requests to one API server under one identity.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT, WARNING};
use http::{Method, Response};
use http_body_util::BodyExt;
use kube::client::Body;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tidewright_budget::{Hold, Shares};
use tidewright_fetch::Buffer;

use crate::connect::{Link, Links};
use crate::dry_run::DryRuns;
use crate::measure::{self, Measurement};
use crate::{ApiError, View, encode, fence};

/// For one namespace, and twice as many for all. More only queue at the API server, where nobody can be let in first.
pub(crate) const REQUESTS_IN_FLIGHT: usize = 32;
/// Above the API server's own limit of 60 s, so that its explanation arrives first.
const DEADLINE: Duration = Duration::from_secs(65);
const RETRIES_WHEN_THROTTLED: u32 = 4;
const PAGE_SIZE: usize = 250;
/// A kubeconfig may lead to a server that never stops sending.
const LARGEST_REPLY: usize = 256 << 20;
const JSON: &str = "application/json";
/// An apply refuses unknown fields regardless. Validation only adds a second parse, in search of duplicate keys, which
/// a body of ours cannot have; that is a sixth of the server's work for a ConfigMap.
const PARSE_ONCE: &str = "fieldValidation=Ignore";

#[derive(Clone, Copy, Debug)]
pub enum Patch {
    Apply,
    Merge,
    Json,
}

/// One page of a list. Items stay text until they are used, since parsed trees are ten times as large.
#[derive(Deserialize)]
pub struct Page {
    #[serde(default)]
    metadata: Value,
    items: Option<Vec<Box<RawValue>>>,
}

impl Page {
    pub fn resource_version(&self) -> &str {
        self.metadata["resourceVersion"].as_str().unwrap_or_default()
    }

    /// The token for the next page.
    pub fn next(&self) -> Option<String> {
        self.metadata["continue"].as_str().filter(|token| !token.is_empty()).map(str::to_owned)
    }

    pub fn raw_items(&self) -> impl Iterator<Item = &RawValue> {
        self.items.iter().flatten().map(|item| &**item)
    }

    pub fn items(&self) -> impl Iterator<Item = Result<Value, ApiError>> {
        self.raw_items().map(|item| parse(item.get().as_bytes()))
    }
}

#[derive(Clone)]
pub struct Client {
    links: Arc<Links>,
    impersonates: Option<Arc<str>>,
    /// Shared by all identities. A namespace whose requests hang leaves some to the others.
    permits: Shares,
    warnings: Option<Arc<Mutex<BTreeSet<String>>>>,
    /// When set, no write reaches the cluster.
    dry_runs: Option<Arc<DryRuns>>,
    is_fenced: bool,
}

impl Client {
    pub fn new(config: kube::Config) -> Result<Self, ApiError> {
        Links::new(config).map(Self::with).map_err(ApiError::other)
    }

    /// Sends its requests through `inner`, which can be made of any `tower` service.
    pub fn over(inner: kube::Client) -> Self {
        Self::with(Links::over(inner))
    }

    fn with(links: Links) -> Self {
        Self {
            links: Arc::new(links),
            impersonates: None,
            warnings: None,
            dry_runs: None,
            is_fenced: true,
            permits: Shares::new(2 * REQUESTS_IN_FLIGHT, 1),
        }
    }

    /// The same connections, acting as `user` and in no group but those the server adds.
    pub fn impersonating(&self, user: &str) -> Self {
        Self { impersonates: Some(user.into()), ..self.clone() }
    }

    pub(crate) fn collecting_warnings(&self) -> Self {
        Self { warnings: Some(Arc::default()), ..self.clone() }
    }

    pub(crate) fn take_warnings(&self) -> BTreeSet<String> {
        self.warnings.as_ref().map(|warnings| std::mem::take(&mut *warnings.lock())).unwrap_or_default()
    }

    /// For the writes that a replica makes whether it leads or not. See [`fence`].
    pub fn unfenced(self) -> Self {
        Self { is_fenced: false, ..self }
    }

    pub fn impersonates(&self) -> Option<&Arc<str>> {
        self.impersonates.as_ref()
    }

    /// Turns every write into a dry run, and sends no deletion at all.
    pub(crate) fn dry_running(&self, dry_runs: Arc<DryRuns>) -> Self {
        Self { dry_runs: Some(dry_runs), ..self.clone() }
    }

    pub(crate) fn is_dry(&self) -> bool {
        self.dry_runs.is_some()
    }

    /// For a few requests that must not queue behind the others.
    pub fn with_own_permits(&self) -> Self {
        Self { permits: Shares::new(1, 1), ..self.clone() }
    }

    pub async fn get(&self, path: &str, view: View) -> Result<Value, ApiError> {
        self.get_as(path, view.of_one()).await
    }

    /// `None` if the object does not exist.
    pub async fn find(&self, path: &str, view: View) -> Result<Option<Value>, ApiError> {
        match self.get(path, view).await {
            Err(error) if error.is_not_found() => Ok(None),
            found => found.map(Some),
        }
    }

    pub(crate) async fn get_text(&self, path: &str) -> Result<String, ApiError> {
        Ok(String::from_utf8_lossy(&self.call(Method::GET, path, "*/*", None).await?).into_owned())
    }

    pub(crate) async fn get_as(&self, path: &str, accept: &str) -> Result<Value, ApiError> {
        let (reply, mut hold) = (self.call(Method::GET, path, accept, None).await?, Hold::default());
        // A lookup may list all that its tenant has stored.
        if reply.len() > 1 << 20 {
            hold.cover(reply.len() + tidewright_yaml::json_weight(&reply)).map_err(ApiError::other)?;
        }
        parse(&reply)
    }

    /// `query` is empty or holds selectors such as `labelSelector=a`.
    pub async fn page(&self, collection: &str, query: &str, view: View, token: Option<&str>) -> Result<Page, ApiError> {
        let token = token.map(|token| format!("&continue={}", encode(token))).unwrap_or_default();
        let path = format!("{collection}?limit={PAGE_SIZE}{token}&{query}");
        parse(&self.call(Method::GET, path.trim_end_matches('&'), view.of_list(), None).await?)
    }

    /// Hands over every item of a list, page by page.
    pub async fn for_each(
        &self,
        collection: &str,
        query: &str,
        view: View,
        mut take: impl FnMut(Value),
    ) -> Result<(), ApiError> {
        let mut token = None;
        loop {
            let page = self.page(collection, query, view, token.as_deref()).await?;
            page.items().try_for_each(|item| item.map(&mut take))?;
            token = page.next();
            if token.is_none() {
                return Ok(());
            }
        }
    }

    pub async fn post(&self, path: &str, body: &Value, view: View) -> Result<Value, ApiError> {
        self.write(Method::POST, path, JSON, body, view).await
    }

    pub async fn put(&self, path: &str, body: &Value, view: View) -> Result<Value, ApiError> {
        self.write(Method::PUT, path, JSON, body, view).await
    }

    pub async fn patch(
        &self,
        path: &str,
        patch: Patch,
        body: &impl serde::Serialize,
        view: View,
    ) -> Result<Value, ApiError> {
        let (path, content_type) = match patch {
            Patch::Apply => (with_option(path, PARSE_ONCE), "application/apply-patch+yaml"),
            Patch::Merge => (path.to_owned(), "application/merge-patch+json"),
            Patch::Json => (path.to_owned(), "application/json-patch+json"),
        };
        self.write(Method::PATCH, &path, content_type, body, view).await
    }

    /// Answers with the object or with a `Status`, as the kind pleases.
    pub async fn delete(&self, path: &str, options: &Value) -> Result<Value, ApiError> {
        self.write(Method::DELETE, path, JSON, options, View::Whole).await
    }

    async fn write(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: &impl serde::Serialize,
        view: View,
    ) -> Result<Value, ApiError> {
        let body = serde_json::to_string(body).map_err(|error| ApiError::other(error.to_string()))?;
        let body = if content_type.ends_with("yaml") { escape_for_yaml(body) } else { body };
        if let Some(dry_runs) = &self.dry_runs {
            // The server ignores `dryRun` in the query of a deletion that has a body.
            if method == Method::DELETE {
                return Ok(Value::Null);
            }
            let is_post = method == Method::POST;
            let (dry_path, content) = (with_option(path, "dryRun=All"), (content_type, body.into()));
            let reply =
                self.call(method, &dry_path, view.of_one(), Some(content)).await.and_then(|reply| parse(&reply));
            return reply.inspect(|reply| dry_runs.note(path, is_post, reply));
        }
        parse(&self.call(method, path, view.of_one(), Some((content_type, body.into()))).await?)
    }

    async fn call(
        &self,
        method: Method,
        path: &str,
        accept: &str,
        body: Option<(&str, Bytes)>,
    ) -> Result<Bytes, ApiError> {
        let (mut retries, mut renewed) = (0, None);
        loop {
            let permit = self.permits.take(&tidewright_budget::tenant(), 1).await;
            let link = self.link().await?;
            let exchange = async {
                let (head, reply) = self.send(&link, method.clone(), path, accept, body.clone()).await?.into_parts();
                Ok((head, whole(reply).await?))
            };
            let (head, reply) = tokio::time::timeout(DEADLINE, exchange).await.map_err(|_| timed_out())??;
            drop(permit);
            // Only about what we write: a census reads deprecated kinds that the owner does not use.
            if let Some(warnings) = self.warnings.as_ref().filter(|_| method != Method::GET) {
                warnings.lock().extend(head.headers.get_all(WARNING).iter().filter_map(warning_text));
            }
            tracing::trace!(%method, path, status = head.status.as_u16(), "request");
            if head.status.is_success() {
                return Ok(reply);
            }
            if head.status == 401 && renewed.is_none() {
                renewed = self.links.instead_of(&link).await;
                if renewed.is_some() {
                    continue;
                }
            }
            if head.status != 429 || retries == RETRIES_WHEN_THROTTLED {
                return Err(ApiError::from_reply(head.status.as_u16(), &reply));
            }
            retries += 1;
            let seconds = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            tokio::time::sleep(Duration::from_secs(seconds.unwrap_or(1).min(5))).await;
        }
    }

    /// Starts a watch. It takes no permit, because it lasts for minutes.
    pub(crate) async fn stream(&self, path: &str, view: View) -> Result<Body, ApiError> {
        let link = self.link().await?;
        let exchange = async {
            let (head, body) = self.send(&link, Method::GET, path, view.of_one(), None).await?.into_parts();
            if head.status.is_success() {
                return Ok(body);
            }
            Err(ApiError::from_reply(head.status.as_u16(), &whole(body).await?))
        };
        tokio::time::timeout(DEADLINE, exchange).await.map_err(|_| timed_out())?
    }

    async fn link(&self) -> Result<Arc<Link>, ApiError> {
        self.links.current().await.map_err(ApiError::other)
    }

    async fn send(
        &self,
        link: &Link,
        method: Method,
        path: &str,
        accept: &str,
        body: Option<(&str, Bytes)>,
    ) -> Result<Response<Body>, ApiError> {
        if self.is_fenced && method != Method::GET && !fence::is_open() {
            return Err(ApiError::other("this replica no longer leads, and writes nothing"));
        }
        // Escaping does not help with these two: the server decodes a path before it shortens it.
        if path.split('?').next().unwrap_or_default().split('/').any(|segment| matches!(segment, "." | "..")) {
            return Err(ApiError::other("an object or namespace cannot be named . or .."));
        }
        let mut request = http::Request::builder().method(&method).uri(path).header(ACCEPT, accept);
        request = request.header(USER_AGENT, concat!("tidewright/", env!("CARGO_PKG_VERSION")));
        if let Some(user) = &self.impersonates {
            request = request.header("Impersonate-User", &**user);
        }
        let request = match body {
            Some((content_type, body)) => request.header(CONTENT_TYPE, content_type).body(Body::from(body)),
            None => request.body(Body::empty()),
        };
        let request = request.map_err(|error| ApiError::other(format!("cannot form the request: {error}")))?;
        let started = std::time::Instant::now();
        let answer = link.client.send(request).await;
        let code = answer.as_ref().ok().map(|answer| answer.status().as_u16());
        measure::tell(Measurement::Request { method: &method, code, took: started.elapsed() });
        answer.map_err(|error| ApiError::transport(&error))
    }
}

fn with_option(path: &str, option: &str) -> String {
    format!("{path}{}{option}", if path.contains('?') { '&' } else { '?' })
}

async fn whole(mut body: Body) -> Result<Bytes, ApiError> {
    let mut whole = Buffer::default();
    while let Some(frame) = body.frame().await {
        let data = frame.map_err(|error| ApiError::transport(&error))?.into_data().unwrap_or_default();
        if whole.as_ref().len() + data.len() > LARGEST_REPLY {
            return Err(ApiError::passing(format!("the API server's answer is over {} MiB", LARGEST_REPLY >> 20)));
        }
        whole.push(&data).map_err(ApiError::other)?;
    }
    Ok(whole.into())
}

/// A warning header reads `299 - "text"`.
fn warning_text(header: &http::HeaderValue) -> Option<String> {
    let header = String::from_utf8_lossy(header.as_bytes());
    serde_json::from_str(&header[header.find('"')?..]).ok()
}

fn timed_out() -> ApiError {
    ApiError::passing(format!("the API server did not answer within {} s", DEADLINE.as_secs()))
}

pub(crate) fn parse<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T, ApiError> {
    serde_json::from_slice(body)
        .map_err(|error| ApiError::other(format!("the API server's answer cannot be read: {error}")))
}

/// The server reads an apply as YAML, which refuses or folds some characters that JSON lets stand in a string.
fn escape_for_yaml(json: String) -> String {
    let is_special =
        |c: char| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    if !json.contains(is_special) {
        return json;
    }
    json.chars().map(|c| if is_special(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() }).collect()
}
