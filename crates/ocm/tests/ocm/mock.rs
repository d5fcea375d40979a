//! A scripted HTTP server on the loopback interface, for what a real registry will not do on demand.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tidewright_ocm::NewComponent;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio_rustls::TlsAcceptor;

use crate::support::{app, ctf, sha256};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub authorization: String,
    pub host: String,
    pub body: String,
}

pub enum Answer {
    Reply(u16, Vec<(&'static str, String)>, Vec<u8>),
    Hang,
    /// Sends half of the body, and then closes the connection or falls silent.
    Half {
        body: Vec<u8>,
        close: bool,
    },
}

impl Answer {
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self::Reply(200, Vec::new(), body.into())
    }

    pub fn status(status: u16) -> Self {
        Self::Reply(status, Vec::new(), Vec::new())
    }

    pub fn with_header(status: u16, name: &'static str, value: impl Into<String>) -> Self {
        Self::Reply(status, vec![(name, value.into())], Vec::new())
    }
}

struct Shared {
    handler: Box<dyn Fn(&Request) -> Answer + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    connections: AtomicUsize,
}

pub struct Mock {
    pub port: u16,
    pub url: String,
    shared: Arc<Shared>,
}

impl Mock {
    pub async fn start(handler: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        Self::start_with(None, handler).await
    }

    pub async fn start_with(
        tls: Option<TlsAcceptor>,
        handler: impl Fn(&Request) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let shared = Arc::new(Shared { handler: Box::new(handler), requests: Mutex::default(), connections: 0.into() });
        let mock = Self {
            port,
            url: format!("{}://127.0.0.1:{port}", if tls.is_some() { "https" } else { "http" }),
            shared: shared.clone(),
        };
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                shared.connections.fetch_add(1, Ordering::SeqCst);
                let (shared, tls) = (shared.clone(), tls.clone());
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => serve(tls.accept(stream).await.ok()?, &shared).await,
                        None => serve(stream, &shared).await,
                    }
                });
            }
        });
        mock
    }

    /// The requests since the last call.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.shared.requests.lock())
    }

    pub fn connections(&self) -> usize {
        self.shared.connections.load(Ordering::SeqCst)
    }
}

async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, shared: &Shared) -> Option<()> {
    let mut stream = BufReader::new(stream);
    // A TLS greeting has no end of line to wait for.
    if stream.fill_buf().await.ok()?.first() == Some(&0x16) {
        return stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await.ok();
    }
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            stream.read_line(&mut head).await.ok().filter(|count| *count > 0)?;
        }
        let headers: HashMap<_, _> = head.lines().filter_map(|line| line.split_once(": ")).collect();
        let header = |name| headers.get(name).copied().unwrap_or_default().to_owned();
        let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
        stream.read_exact(&mut body).await.ok()?;
        let mut words = head.split(' ').map(str::to_owned);
        let (method, path, body) = (words.next()?, words.next()?, String::from_utf8_lossy(&body).into());
        let request = Request { method, path, authorization: header("authorization"), host: header("host"), body };
        shared.requests.lock().push(request.clone());
        let (status, headers, body, close) = match (shared.handler)(&request) {
            Answer::Reply(status, headers, body) => (status, headers, body, None),
            Answer::Half { body, close } => (200, Vec::new(), body, Some(close)),
            Answer::Hang => std::future::pending().await,
        };
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n", body.len());
        let sent = if request.method == "HEAD" { 0 } else { body.len() / if close.is_some() { 2 } else { 1 } };
        stream.write_all(&[head.as_bytes(), &body[..sent]].concat()).await.ok()?;
        stream.flush().await.ok()?;
        match close {
            Some(true) => return None,
            Some(false) => std::future::pending().await,
            None => {}
        }
    }
}

/// Components in a folder, answered for as a registry would.
#[derive(Clone)]
pub struct Content(Arc<tempfile::TempDir>);

impl Content {
    pub async fn of(components: &[NewComponent]) -> Self {
        let content = Self(Arc::new(tempfile::tempdir().unwrap()));
        for component in components {
            content.add(component).await;
        }
        content
    }

    pub async fn app() -> Self {
        Self::of(&[app("1.0.0")]).await
    }

    pub async fn add(&self, component: &NewComponent) {
        ctf(self.0.path(), "").publish(component).await.unwrap();
    }

    pub async fn serve(&self) -> Mock {
        let content = self.clone();
        Mock::start(move |request| content.answer(request)).await
    }

    pub fn answer(&self, request: &Request) -> Answer {
        let read = |name: &str| std::fs::read(self.0.path().join(name));
        let index: Value = serde_json::from_slice(&read("artifact-index.json").unwrap()).unwrap();
        let path = request.path.split('?').next().unwrap();
        let [name, kind, repository] = path.rsplitn(3, '/').collect::<Vec<_>>()[..] else { return Answer::status(404) };
        let mut artifacts = index["artifacts"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| repository.ends_with(it["repository"].as_str().unwrap()));
        if kind == "tags" {
            return Answer::ok(json!({"tags": artifacts.map(|it| &it["tag"]).collect::<Vec<_>>()}).to_string());
        }
        let digest = artifacts.find(|it| it["tag"] == name).map_or(name, |it| it["digest"].as_str().unwrap());
        match read(&format!("blobs/{}", digest.replace(':', "."))) {
            Ok(body) => Answer::Reply(200, vec![("docker-content-digest", format!("sha256:{}", sha256(&body)))], body),
            Err(_) => Answer::status(404),
        }
    }
}
