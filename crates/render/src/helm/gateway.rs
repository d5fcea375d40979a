//! The API server that Helm talks to. It lives on loopback for one render, answers discovery from memory and passes
//! reads of objects on. So Helm holds no credential and can write nothing, and we learn whether a chart used `lookup`.

use std::convert::Infallible;
use std::net::Ipv4Addr;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::view::View;
use crate::Error;

pub struct Gateway {
    view: View,
    listener: TcpListener,
    pub port: u16,
    /// Every path starts with this random text, which keeps other local processes out. Helm sends a bearer token
    /// only over TLS.
    secret_prefix: String,
    refusal: Mutex<Option<Error>>,
}

impl Gateway {
    pub async fn bind(view: View) -> Result<Self, Error> {
        let failed = |error| Error::host("listen on loopback for helm", error);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(failed)?;
        let port = listener.local_addr().map_err(failed)?.port();
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|error| Error::host("get random bytes", error))?;
        let secret_prefix = format!("/{:032x}", u128::from_le_bytes(random));
        Ok(Self { view, listener, port, secret_prefix, refusal: Mutex::default() })
    }

    pub fn kube_config(&self) -> String {
        let server = format!("http://127.0.0.1:{}{}", self.port, self.secret_prefix);
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "gateway", "cluster": {"server": server}}],
            "contexts": [{"name": "gateway", "context": {"cluster": "gateway", "namespace": "default"}}],
            "current-context": "gateway",
        });
        config.to_string()
    }

    /// Answers until `work` ends. Also gives the last error of the real cluster, if there was one.
    pub async fn serve_during<T>(self, work: impl Future<Output = T>) -> (T, Option<Error>) {
        let gateway = &self;
        let mut work = std::pin::pin!(work);
        let mut connections = FuturesUnordered::new();
        let result = loop {
            tokio::select! {
                result = &mut work => break result,
                Ok((stream, _)) = self.listener.accept() => {
                    let service = service_fn(move |request: Request<_>| {
                        let path = (request.method() == Method::GET).then(|| request.uri().path().to_owned());
                        async move { Ok::<_, Infallible>(gateway.respond(path).await) }
                    });
                    connections.push(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
                }
                Some(_) = connections.next() => {}
            }
        };
        let refusal = self.refusal.lock().take();
        (result, refusal)
    }

    async fn respond(&self, path: Option<String>) -> Response<Full<Bytes>> {
        let answer = match path.as_deref().and_then(|path| path.strip_prefix(&self.secret_prefix)) {
            Some(path) => self.answer(path).await,
            None => Ok(None),
        };
        let failure = |status: StatusCode, reason: &str, message: &str| {
            let body = json!({
                "apiVersion": "v1", "kind": "Status", "status": "Failure",
                "code": status.as_u16(), "reason": reason, "message": message,
            });
            (status, body)
        };
        let (status, body) = match answer {
            Ok(Some(body)) => (StatusCode::OK, body),
            Ok(None) => failure(StatusCode::NOT_FOUND, "NotFound", "the server could not find the requested resource"),
            // Whatever went wrong, it must not look like absence: the chart would generate its passwords anew.
            Err(error) => failure(StatusCode::FORBIDDEN, "Forbidden", &self.refusal.lock().insert(error).message),
        };
        let mut response = Response::new(Full::from(body.to_string()));
        *response.status_mut() = status;
        response
            .headers_mut()
            .insert(hyper::header::CONTENT_TYPE, hyper::header::HeaderValue::from_static("application/json"));
        response
    }

    async fn answer(&self, path: &str) -> Result<Option<Value>, Error> {
        let segments: Vec<_> =
            path.split('/').skip(1).map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
        let segments: Vec<&str> = segments.iter().map(AsRef::as_ref).collect();
        let (group_version, rest) = match &segments[..] {
            ["version"] => return Ok(Some(self.view.discovery.version.clone())),
            ["api"] => return Ok(Some(json!({"kind": "APIVersions", "versions": ["v1"]}))),
            ["apis"] => return Ok(Some(self.groups())),
            ["api", version, rest @ ..] => ((*version).to_owned(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return Ok(None),
        };
        self.view.read(&group_version, rest).await
    }

    fn groups(&self) -> Value {
        let mut groups: Vec<(&str, Vec<Value>)> = Vec::new();
        for list in &self.view.discovery.lists {
            let Some((group, version)) = list.group_version.split_once('/') else { continue };
            let entry = json!({"groupVersion": list.group_version, "version": version});
            match groups.iter_mut().find(|(name, _)| *name == group) {
                Some((_, versions)) => versions.push(entry),
                None => groups.push((group, vec![entry])),
            }
        }
        let groups = groups
            .iter()
            .map(|(name, versions)| json!({"name": name, "versions": versions, "preferredVersion": versions[0]}));
        json!({"apiVersion": "v1", "kind": "APIGroupList", "groups": groups.collect::<Value>()})
    }
}
