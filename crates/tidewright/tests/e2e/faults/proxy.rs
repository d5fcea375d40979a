//! Stands between the operator and the API server, and misbehaves when told to.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use http_body_util::BodyExt;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use crate::harness::{OPERATOR_USER, World, block_on};

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spoiled {
    Status(u16),
    CutBeforeTheServer,
    /// The request takes effect.
    CutInTheReply,
}

#[derive(Default)]
pub struct State {
    /// The paths of the members that have been written to. No Secret counts, since the operator keeps its own in them.
    pub written: std::collections::BTreeSet<String>,
    /// A write to a member beyond this many waits, and so does every later request.
    pub hold_after: Option<usize>,
    /// The same for writes of any kind but events, counted down.
    pub writes_left: Option<usize>,
    pub is_holding: bool,
    /// What happens to the next requests.
    pub spoil: Vec<Spoiled>,
    /// Watches swallow their events.
    pub is_deaf: bool,
    pub forbidden: usize,
    /// In the bodies of replies.
    pub bytes: usize,
}

#[derive(Default)]
pub struct Proxy {
    state: Mutex<State>,
    expiry: Notify,
    accepting: OnceLock<AbortHandle>,
    is_stopped: AtomicBool,
}

impl Proxy {
    /// Has the world's operator go through the proxy from its next start on.
    pub fn before(world: &World) -> Arc<Self> {
        Self::start(world, &world.sandbox.kubeconfig_for(OPERATOR_USER))
    }

    /// Writes a kubeconfig that leads through it to `path`.
    pub fn start(world: &World, path: &Path) -> Arc<Self> {
        let proxy = Arc::<Self>::default();
        let served = proxy.clone();
        let address = block_on(async {
            let (listener, upstream) =
                (TcpListener::bind("127.0.0.1:0").await.unwrap(), world.sandbox.client_for(OPERATOR_USER));
            let address = listener.local_addr().unwrap();
            let accepting = tokio::spawn(async move {
                while let Ok((connection, _)) = listener.accept().await {
                    tokio::spawn(served.clone().serve(connection, upstream.clone()));
                }
            });
            proxy.accepting.get_or_init(|| accepting.abort_handle());
            address
        });
        let kubeconfig = serde_json::json!({
            "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{address}")}}],
            "users": [{"name": "proxy", "user": {}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
            "current-context": "proxy",
        });
        std::fs::write(path, kubeconfig.to_string()).unwrap();
        proxy
    }

    /// A request that it holds never reaches the server.
    pub fn stop(&self) {
        self.accepting.get().inspect(|task| task.abort());
        self.is_stopped.store(true, SeqCst);
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Ends every watch as the server does when it no longer has the events that the watch would need.
    pub fn expire_watches(&self) {
        self.state().is_deaf = false;
        self.expiry.notify_waiters();
    }

    async fn admit(&self, is_write: bool, path: String) -> Option<Spoiled> {
        let is_owners = ["core.cs.sap.com", "delivery.ocm.software", "/secrets", "/events", "/leases", "reviews"]
            .iter()
            .any(|part| path.contains(part));
        if is_write && !path.contains("/events") {
            let state = &mut *self.state();
            state.is_holding |= state.writes_left == Some(0);
            state.writes_left.iter_mut().for_each(|left| *left = left.saturating_sub(1));
        }
        if is_write && !is_owners {
            let mut state = self.state();
            state.written.insert(path);
            state.is_holding |= state.hold_after.is_some_and(|allowed| state.written.len() > allowed);
        }
        while self.state().is_holding {
            if self.is_stopped.load(SeqCst) {
                return Some(Spoiled::CutBeforeTheServer);
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        self.state().spoil.pop()
    }

    /// One request on each connection.
    async fn serve(self: Arc<Self>, mut connection: TcpStream, upstream: kube::Client) -> Result<(), Failure> {
        connection.set_nodelay(true)?;
        let request = read_request(&mut connection).await?;
        let is_watch = request.uri().query().is_some_and(|query| query.contains("watch=true"));
        let expiry = self.expiry.notified();
        let (is_write, path) = (request.method() != "GET", request.uri().path().to_owned());
        let spoiled = self.admit(is_write, path).await;
        let head = |code: u16| {
            format!("HTTP/1.1 {code} \r\nretry-after: 1\r\nconnection: close\r\ntransfer-encoding: chunked\r\n\r\n")
        };
        match spoiled {
            Some(Spoiled::CutBeforeTheServer) => return Ok(()),
            Some(Spoiled::Status(code)) => {
                return Ok(connection.write_all((head(code) + "0\r\n\r\n").as_bytes()).await?);
            }
            Some(Spoiled::CutInTheReply) | None => {}
        }
        let (reply, mut body) = upstream.send(request).await?.into_parts();
        self.state().forbidden += usize::from(reply.status == 403);
        connection.write_all(head(reply.status.as_u16()).as_bytes()).await?;
        let (mut from_client, mut to_client) = connection.split();
        let (mut expiry, mut ends_a_line, mut was_deaf) = (std::pin::pin!(expiry), true, false);
        loop {
            let frame = tokio::select! {
                frame = body.frame() => frame,
                _ = from_client.read_u8() => return Ok(()),
                () = &mut expiry, if is_watch && (ends_a_line || was_deaf) => {
                    to_client.write_all(&chunk(b"{\"type\":\"ERROR\",\"object\":{\"kind\":\"Status\",\"code\":410,\"reason\":\"Expired\"}}\n")).await?;
                    None
                }
            };
            let Some(frame) = frame else { return Ok(to_client.write_all(b"0\r\n\r\n").await?) };
            let Some(data) = frame?.into_data().ok().filter(|data| !data.is_empty()) else { continue };
            self.state().bytes += data.len();
            if spoiled.is_some() {
                return Ok(to_client.write_all(&chunk(&data[..data.len().div_ceil(2)])).await?);
            }
            was_deaf |= is_watch && ends_a_line && self.state().is_deaf;
            if !was_deaf {
                ends_a_line = data.ends_with(b"\n");
                to_client.write_all(&chunk(&data)).await?;
            }
        }
    }
}

fn chunk(data: &[u8]) -> Vec<u8> {
    [format!("{:x}\r\n", data.len()).as_bytes(), data, b"\r\n"].concat()
}

async fn read_request(connection: &mut TcpStream) -> Result<http::Request<kube::client::Body>, Failure> {
    let (mut reader, mut head) = (BufReader::new(connection), String::new());
    while reader.read_line(&mut head).await? > 2 {}
    let mut lines = head.lines();
    let [method, path, _] = lines.next().ok_or("no request")?.split(' ').collect::<Vec<_>>()[..] else {
        return Err("not HTTP".into());
    };
    let (mut request, mut body) = (http::Request::builder().method(method).uri(path), Vec::new());
    for (name, value) in lines.filter_map(|line| line.split_once(": ")) {
        match name.to_lowercase().as_str() {
            "content-length" => body.resize(value.parse()?, 0),
            "host" | "accept-encoding" => {}
            _ => request = request.header(name, value),
        }
    }
    reader.read_exact(&mut body).await?;
    Ok(request.body(body.into())?)
}
