//! The small HTTP server behind the probes, the metrics and the webhook.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue};
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::RwLock;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

const MOST_CONNECTIONS: usize = 256;
const HANDSHAKE: Duration = Duration::from_secs(10);
/// Longer than the API server keeps an idle connection, so that it never sends a review into one that is closing.
const IDLE: Duration = Duration::from_secs(120);

pub type Answer = Response<Full<Bytes>>;

pub fn answer(status: StatusCode, content_type: &'static str, body: String) -> Answer {
    let mut answer = Response::new(Full::from(body));
    *answer.status_mut() = status;
    answer.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    answer
}

pub fn plain(status: StatusCode, line: &str) -> Answer {
    answer(status, "text/plain; charset=utf-8", format!("{line}\n"))
}

/// The certificate that new connections get.
#[derive(Clone, Default)]
pub struct Identity(Arc<RwLock<Option<TlsAcceptor>>>);

impl Identity {
    /// Both are PEM.
    pub fn set(&self, certificate: &str, key: &str) -> Result<()> {
        let certificate = CertificateDer::from_pem_slice(certificate.as_bytes())?;
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).ok().context("the key cannot be read")?;
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let config = config.with_no_client_auth().with_single_cert(vec![certificate], key)?;
        *self.0.write() = Some(Arc::new(config).into());
        Ok(())
    }

    pub fn is_set(&self) -> bool {
        self.0.read().is_some()
    }
}

/// `address` is `HOST:PORT`, or `:PORT` for all interfaces.
pub async fn listen(purpose: &str, address: &str) -> Result<TcpListener> {
    let listener = match address.strip_prefix(':') {
        Some(port) => match TcpListener::bind(format!("[::]:{port}")).await {
            Err(_) => TcpListener::bind(format!("0.0.0.0:{port}")).await,
            bound => bound,
        },
        None => TcpListener::bind(address).await,
    };
    let listener = listener.with_context(|| format!("cannot listen for {purpose} on {address}"))?;
    tracing::info!(address = %listener.local_addr()?, "listening for {purpose}");
    Ok(listener)
}

/// Never returns.
pub async fn serve<F: Future<Output = Answer> + Send>(
    listener: TcpListener,
    identity: Option<Identity>,
    handle: impl Fn(Request<Incoming>) -> F + Clone + Send + Sync + 'static,
) {
    let (mut connections, mut by_age) = (JoinSet::new(), VecDeque::<AbortHandle>::new());
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        by_age.retain(|connection| !connection.is_finished());
        // Were the newest to wait, idle connections could keep the kubelet's probes out.
        by_age.drain(..(by_age.len() + 1).saturating_sub(MOST_CONNECTIONS)).for_each(|oldest| oldest.abort());
        let _ = stream.set_nodelay(true);
        let (acceptor, handle) = (identity.as_ref().map(|identity| identity.0.read().clone()), handle.clone());
        by_age.push_back(connections.spawn(async move {
            match acceptor {
                None => converse(stream, handle).await,
                Some(None) => {}
                Some(Some(acceptor)) => match timeout(HANDSHAKE, acceptor.accept(stream)).await {
                    Ok(Ok(stream)) => converse(stream, handle).await,
                    _ => tracing::debug!("a TLS handshake failed"),
                },
            }
        }));
    }
}

async fn converse<F: Future<Output = Answer>>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    handle: impl Fn(Request<Incoming>) -> F,
) {
    let service = hyper::service::service_fn(move |request| {
        let answer = handle(request);
        async { Ok::<_, Infallible>(answer.await) }
    });
    let mut server = hyper::server::conn::http1::Builder::new();
    let _ =
        server.timer(TokioTimer::new()).header_read_timeout(IDLE).serve_connection(TokioIo::new(stream), service).await;
}
