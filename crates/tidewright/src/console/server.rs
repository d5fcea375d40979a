//! HTTP: pages, their streams of updates, forms and assets.

use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, LocalBoxStream, StreamExt};
use http::header::{ACCEPT, CONTENT_TYPE, LOCATION, SET_COOKIE};
use http::{HeaderName, HeaderValue, Method, Request, StatusCode};
use http_body_util::{BodyExt, Either, Full, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};

use super::actions;
use super::guard::{Guard, Verdict};
use super::pages::frame;
use super::route::{Query, Route, Tab};
use super::state::Console;
use super::viewer::Viewer;

const LARGEST_HEAD: usize = 64 << 10;
const LARGEST_FORM: usize = 4 << 10;
const TIME_TO_SEND: Duration = Duration::from_secs(30);
const EVENTS: &str = "text/event-stream";
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    // With no-referrer, a form would send `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];
const ASSETS: [(&str, &str, &str); 3] = [
    (
        "/console.css",
        "text/css; charset=utf-8",
        concat!(include_str!("assets/base.css"), include_str!("assets/views.css")),
    ),
    ("/console.js", "text/javascript; charset=utf-8", include_str!("assets/console.js")),
    ("/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

type Updates = StreamBody<LocalBoxStream<'static, Result<Frame<Bytes>, Infallible>>>;
type Response = http::Response<Either<Full<Bytes>, Updates>>;

/// Never returns. Must be called in a `LocalSet`.
pub async fn serve(listener: TcpListener, guard: Guard, console: Rc<Console>) {
    let guard = Rc::new(guard);
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Out of file descriptors, most likely.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let _ = socket.set_nodelay(true);
        let (guard, console) = (guard.clone(), console.clone());
        tokio::task::spawn_local(async move {
            let service = service_fn(|request| async {
                let response = Box::pin(respond(&guard, &console, request)).await;
                Ok::<_, Infallible>(
                    HEADERS.iter().fold(response, |it, (name, value)| with(it, HeaderName::from_static(name), value)),
                )
            });
            let mut builder = http1::Builder::new();
            builder.timer(TokioTimer::new()).header_read_timeout(TIME_TO_SEND).max_buf_size(LARGEST_HEAD);
            let _ = builder.serve_connection(TokioIo::new(socket), service).await;
        });
    }
}

fn with(mut response: Response, name: HeaderName, value: &str) -> Response {
    response.headers_mut().extend(HeaderValue::try_from(value).ok().map(|value| (name, value)));
    response
}

fn whole(status: StatusCode, kind: &str, content: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Either::Left(Full::new(content.into())));
    *response.status_mut() = status;
    with(response, CONTENT_TYPE, kind)
}

fn html(status: StatusCode, page: String) -> Response {
    whole(status, "text/html; charset=utf-8", page)
}

fn refusal(status: StatusCode, title: &str, advice: &str) -> Response {
    html(status, frame::refusal(title, advice))
}

fn redirect(url: &str) -> Response {
    with(whole(StatusCode::SEE_OTHER, "text/plain", ""), LOCATION, url)
}

async fn respond(guard: &Guard, console: &Rc<Console>, request: Request<Incoming>) -> Response {
    let (path, query) = (request.uri().path(), Query::parse(request.uri().query().unwrap_or_default().as_bytes()));
    let (route, is_read) = (Route::of(path), [Method::GET, Method::HEAD].contains(request.method()));
    let asset = ASSETS.iter().find(|(name, ..)| *name == path && is_read);
    match (guard.judge(request.method(), request.headers(), &query), asset) {
        (Verdict::ForeignHost, _) => {
            return refusal(
                StatusCode::FORBIDDEN,
                "Not under this name",
                "The console answers at 127.0.0.1 and localhost only.",
            );
        }
        (Verdict::CrossSite, _) => {
            return refusal(
                StatusCode::FORBIDDEN,
                "Refused",
                "This request did not come from one of the console's own pages.",
            );
        }
        // They are the same for everyone, and the page that asks for the token needs them.
        (_, Some((_, kind, content))) => return whole(StatusCode::OK, kind, *content),
        (Verdict::WithoutToken, _) => {
            let advice = "Open the URL that `tidewright ui` has printed. Each start makes a new one.";
            return refusal(StatusCode::UNAUTHORIZED, "The token is missing", advice);
        }
        (Verdict::Arriving, _) => {
            // A path such as //host would lead elsewhere.
            let path = if route == Route::Unknown { "/".to_owned() } else { format!("/{}", path.trim_matches('/')) };
            return with(redirect(&query.with("token", "").after(&path)), SET_COOKIE, &guard.cookie());
        }
        (Verdict::Admitted, None) => {}
    }
    if !is_read {
        return act(console, route, request).await;
    }
    let mut viewer = Viewer::new(console, route, query);
    if request.headers().get(ACCEPT).is_some_and(|kind| kind == EVENTS) {
        let updates = stream::unfold(viewer, async |mut viewer| {
            let event = format!("retry: 1000\ndata: {}\n\n", Box::pin(viewer.next_update()).await);
            Some((Ok(Frame::data(event.into())), viewer))
        });
        return with(Response::new(Either::Right(StreamBody::new(updates.boxed_local()))), CONTENT_TYPE, EVENTS);
    }
    let (status, page) = viewer.document().await;
    html(status, page)
}

async fn act(console: &Rc<Console>, route: Route, request: Request<Incoming>) -> Response {
    if console.setting.is_read_only {
        return refusal(StatusCode::FORBIDDEN, "Read-only", "The console was started with `--read-only`.");
    }
    let (Route::Owner(address, Tab::Act(action)), &Method::POST) = (route, request.method()) else {
        return refusal(StatusCode::METHOD_NOT_ALLOWED, "No such action", "Nothing was changed.");
    };
    let Ok(Ok(form)) = timeout(TIME_TO_SEND, Limited::new(request.into_body(), LARGEST_FORM).collect()).await else {
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, "Refused", "A form must arrive whole, and hold 4 KiB at most.");
    };
    // A second click must not start it twice.
    if !console.jobs.of(&address).is_some_and(|job| job.action == action && job.has_succeeded.is_none()) {
        actions::start(console, &address, action, Query::parse(&form.to_bytes()));
    }
    redirect(&address.home())
}
