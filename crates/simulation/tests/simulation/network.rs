//! What is on its way between the operator and the server. Nothing moves until the scheduler picks it.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use futures::StreamExt;
use futures::channel::{mpsc, oneshot};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tidewright_cluster::Client;
use tidewright_owner::Head;
use tokio::sync::Notify;

use crate::api::{Reply, Request, Watch};
use crate::world::Shared;

/// A status and the pieces of a body. Dropping the sender cuts the connection.
pub type Response = (u16, mpsc::UnboundedReceiver<Bytes>);

pub struct Call {
    /// Each owner acts as a service account of its own. Discovery and watches belong to none.
    pub owner: Option<usize>,
    pub request: Request,
    /// Makes it a write to the owner's head.
    pub head: Option<Head>,
    pub reply_to: oneshot::Sender<Response>,
}

pub struct OpenWatch {
    pub watch: Watch,
    pub lines: mpsc::UnboundedSender<Bytes>,
}

#[derive(Default)]
pub struct Network {
    pub calls: Vec<Call>,
    pub replies: Vec<(oneshot::Sender<Response>, Response)>,
    pub left_hanging: Vec<oneshot::Sender<Response>>,
    pub watches: Vec<OpenWatch>,
    pub activity: Arc<Notify>,
}

impl Network {
    pub fn call(&mut self, owner: Option<usize>, request: Request, head: Option<Head>) -> oneshot::Receiver<Response> {
        let (reply_to, reply) = oneshot::channel();
        // Sorted, so that the order in which tasks and hash maps happen to run does not show.
        let at = self.calls.partition_point(|call| (call.owner, &call.request) <= (owner, &request));
        self.calls.insert(at, Call { owner, request, head, reply_to });
        self.activity.notify_one();
        reply
    }

    pub fn respond(&mut self, reply: Reply) -> Response {
        let (lines, body) = mpsc::unbounded();
        match reply {
            Reply::Json(code, text) => {
                lines.unbounded_send(text.into()).unwrap();
                (code, body)
            }
            Reply::Watch(watch) => {
                self.watches.push(OpenWatch { watch, lines });
                (200, body)
            }
        }
    }
}

/// A client whose requests are answered by `send`.
pub fn client_of(
    send: impl Fn(Option<usize>, Request) -> oneshot::Receiver<Response> + Clone + Send + 'static,
) -> Client {
    let service = tower::service_fn(move |request: http::Request<kube::client::Body>| {
        let send = send.clone();
        async move {
            let (head, body) = request.into_parts();
            let header = |name| head.headers.get(name).map_or("", |value| value.to_str().unwrap());
            let request = Request {
                method: head.method.to_string(),
                path: head.uri.to_string(),
                content_type: header("content-type").to_owned(),
                metadata_only: header("accept").contains("PartialObjectMetadata"),
                body: body.collect().await.unwrap().to_bytes().into(),
            };
            let owner = header("impersonate-user").rsplit('-').next().and_then(|number| number.parse().ok());
            let (code, body) = send(owner, request).await.map_err(|_| std::io::Error::other("connection reset"))?;
            let body = StreamBody::new(body.map(|piece| Ok::<_, Infallible>(Frame::data(piece))));
            Ok::<_, std::io::Error>(http::Response::builder().status(code).body(body).unwrap())
        }
    });
    Client::over(kube::Client::new(service, "default"))
}

pub fn client(world: &Shared) -> Client {
    let world = world.clone();
    client_of(move |owner, request| world.lock().network.call(owner, request, None))
}
