use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, IsCa, Issuer, KeyPair};
use serde_json::json;
use tidewright_ocm::ErrorKind::*;
use tidewright_ocm::{Client, Config, HostGuard, Options};
use tokio_rustls::TlsAcceptor;

use crate::mock::{Answer, Content, Mock, Request};
use crate::support::*;

/// `user:hunter2`
pub const BASIC: &str = "Basic dXNlcjpodW50ZXIy";

pub fn login(port: u16, password: &str) -> Config {
    config(json!([credentials(port, json!({"username": "user", "password": password}))]))
}

pub fn behind_basic(inner: impl Fn(&Request) -> Answer) -> impl Fn(&Request) -> Answer {
    move |request| {
        if request.authorization == BASIC {
            return inner(request);
        }
        let echo = json!({"errors": [{"code": "UNAUTHORIZED", "message": request.authorization}]});
        Answer::Reply(401, vec![("www-authenticate", "Basic realm=\"x\"".into())], echo.to_string().into())
    }
}

fn is_payload(request: &Request) -> bool {
    request.path.contains(&sha256(MANIFEST))
}

#[tokio::test]
async fn a_basic_challenge_is_answered_once_and_a_refusal_shows_no_password() {
    let content = Content::app().await;
    let mock = Mock::start(behind_basic(move |request| content.answer(request))).await;
    assert_eq!(
        pull(&session_of(&client(), &mock.url, login(mock.port, "hunter2"))).await.unwrap(),
        MANIFEST.as_bytes()
    );
    assert_eq!(mock.take().iter().map(|it| it.authorization.as_str()).collect::<Vec<_>>(), ["", BASIC, BASIC, BASIC]);
    let wrong = session_of(&client(), &mock.url, login(mock.port, "s3cret"));
    wrong.check_health().await.unwrap();
    let error = assert_fails(pull(&wrong).await, Denied, "401 Unauthorized (UNAUTHORIZED)").to_string();
    assert!(!error.contains("s3cret") && !error.contains("Basic"), "{error}");
}

#[tokio::test]
async fn a_bearer_token_is_fetched_once_again_when_it_is_revoked_and_only_from_an_allowed_host() {
    let generation = Arc::new(AtomicUsize::new(0));
    let (issued, valid, content) = (generation.clone(), generation.clone(), Content::app().await);
    let tokens = Mock::start(move |request| {
        let allowed =
            request.authorization == BASIC || request.body.contains("grant_type=refresh_token&refresh_token=again");
        if allowed {
            Answer::ok(json!({"access_token": format!("t{issued:?}"), "expires_in": 3600}).to_string())
        } else {
            Answer::status(401)
        }
    })
    .await;
    let challenge = format!(r#"Bearer realm="{}/token",service="a, b""#, tokens.url);
    let mock = Mock::start(move |request| {
        if request.authorization == format!("Bearer t{valid:?}") {
            content.answer(request)
        } else {
            Answer::with_header(401, "www-authenticate", &challenge)
        }
    })
    .await;
    let with = |properties| session_of(&client(), &mock.url, config(json!([credentials(mock.port, properties)])));

    let session = with(json!({"username": "user", "password": "hunter2"}));
    pull(&session).await.unwrap();
    let asked: Vec<_> = tokens.take().into_iter().map(|request| request.path).collect();
    assert_eq!(asked, ["/token?service=a%2C+b&scope=repository%3Acomponent-descriptors%2Facme.example%2Fapp%3Apull"]);
    generation.store(1, Ordering::SeqCst);
    pull(&session).await.unwrap();
    assert_eq!(tokens.take().len(), 1);
    pull(&with(json!({"accessToken": "t1"}))).await.unwrap();
    assert_eq!(tokens.take().len(), 0);
    pull(&with(json!({"refreshToken": "again"}))).await.unwrap();
    assert_fails(pull(&with(json!({"username": "user", "password": "no"}))).await, Denied, "refused the login");

    tokens.take();
    let host_guard = HostGuard::allowing(vec![format!("127.0.0.1:{}", mock.port)]);
    let guarded = Client::new(Options { host_guard, ..Options::default() });
    assert_fails(
        pull(&session_of(&guarded, &mock.url, login(mock.port, "hunter2"))).await,
        Denied,
        "is not among the hosts",
    );
    assert_eq!(tokens.take().len(), 0);
}

#[tokio::test]
async fn a_redirect_to_another_server_carries_no_login_and_its_challenge_is_not_answered() {
    for challenges in [false, true] {
        let storage = Mock::start(move |request| match challenges {
            true => {
                Answer::with_header(401, "www-authenticate", format!("Bearer realm=\"http://{}/token\"", request.host))
            }
            false => Answer::ok(MANIFEST),
        })
        .await;
        let (content, location) = (Content::app().await, format!("{}/blob?signature=s3cret", storage.url));
        let redirect = move |request: &Request| {
            if is_payload(request) { Answer::with_header(307, "location", &location) } else { content.answer(request) }
        };
        let mock = Mock::start(behind_basic(redirect)).await;
        let outcome = pull(&session_of(&client(), &mock.url, login(mock.port, "hunter2"))).await;
        assert_eq!(storage.take().iter().map(|it| it.authorization.as_str()).collect::<Vec<_>>(), [""]);
        if challenges {
            assert!(!assert_fails(outcome, Denied, "/blob answered 401").to_string().contains("s3cret"));
        } else {
            assert_eq!(outcome.unwrap(), MANIFEST.as_bytes());
        }
    }
}

#[tokio::test]
async fn endless_redirects_and_endless_tag_pages_end() {
    let mock = Mock::start(|request| match request.path.contains("tags") {
        true => Answer::Reply(200, vec![("link", "<list>; rel=next".into())], b"{}".into()),
        false => Answer::with_header(302, "location", &request.path),
    })
    .await;
    assert_fails(pull(&session(&mock.url)).await, Unavailable, "redirects");
    assert_fails(session(&mock.url).versions(APP).await, TooLarge, "pages");
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let impatient = Client::new(Options { timeout: Duration::from_millis(100), retries: 0, ..Options::default() });
    let silent = Mock::start(|_| Answer::Hang).await;
    assert_fails(
        session_of(&impatient, &silent.url, Config::default()).check_health().await,
        Unavailable,
        "did not answer",
    );
    let stalling = Mock::start(|_| Answer::Half { body: vec![b' '; 100], close: false }).await;
    let config = config(json!([{"type": "http.config.ocm.software", "timeout": "2s"}]));
    assert_fails(pull(&session_of(&client(), &stalling.url, config)).await, Unavailable, "stalled");
}

#[tokio::test]
async fn passing_faults_are_retried_a_bounded_number_of_times() {
    let (content, attempts) = (Content::app().await, AtomicUsize::new(0));
    let mock = Mock::start(move |request| match is_payload(request).then(|| attempts.fetch_add(1, Ordering::SeqCst)) {
        Some(0..4) => Answer::with_header(503, "retry-after", "0"),
        Some(4) => Answer::Half { body: MANIFEST.into(), close: true },
        _ => content.answer(request),
    })
    .await;
    let session = session_of(&Client::new(Options::default()), &mock.url, Config::default());
    assert!(assert_fails(pull(&session).await, Unavailable, "503").is_retryable());
    assert_eq!(mock.take().iter().filter(|request| is_payload(request)).count(), 3);
    assert_eq!(pull(&session).await.unwrap(), MANIFEST.as_bytes());
}

#[tokio::test]
async fn corrupt_short_and_overlong_blobs_are_refused() {
    for body in [MANIFEST.to_uppercase(), MANIFEST[..5].into(), MANIFEST.repeat(100_000)] {
        let content = Content::app().await;
        let mock = Mock::start(
            move |request| if is_payload(request) { Answer::ok(body.clone()) } else { content.answer(request) },
        )
        .await;
        assert_fails(
            pull(&session(&mock.url)).await,
            DigestMismatch,
            "resource \"manifest\" of acme.example/app:1.0.0",
        );
    }
}

#[tokio::test]
async fn oversized_manifests_and_descriptors_are_not_read() {
    let huge = Mock::start(|_| Answer::ok(vec![b' '; 5 << 20])).await;
    assert_fails(pull(&session(&huge.url)).await, TooLarge, "more than 4194304 bytes");
    let blob =
        |media_type| json!({"mediaType": media_type, "digest": format!("sha256:{}", sha256("")), "size": 1 << 30});
    let manifest = json!({
        "config": blob("application/vnd.ocm.software.component.config.v1+json"),
        "layers": [blob("application/vnd.ocm.software.component-descriptor.v2+json")],
    });
    let mock = Mock::start(move |_| Answer::ok(manifest.to_string())).await;
    assert_fails(pull(&session(&mock.url)).await, TooLarge, "the descriptor has 1073741824 bytes");
    assert_eq!(mock.take().len(), 1);
}

#[tokio::test]
async fn plain_http_is_used_only_when_asked_for() {
    let mock = Content::app().await.serve().await;
    let host = format!("127.0.0.1:{}", mock.port);
    let with = async |url: &str, mut entry: serde_json::Value| {
        entry["type"] = json!("http.config.ocm.software/v1alpha1");
        pull(&session_of(&client(), url, config(json!([entry])))).await
    };
    with(&host, json!({"plainHTTP": true})).await.unwrap();
    with(&host, json!({"hosts": {&host: {"plainHTTP": true}}})).await.unwrap();
    assert_fails(with(&host, json!({})).await, Unavailable, "plain HTTP");
    assert_fails(
        with(&host, json!({"plainHTTP": true, "hosts": {&host: {"plainHTTP": false}}})).await,
        Unavailable,
        "https://",
    );
    assert_fails(with(&format!("https://{host}"), json!({"plainHTTP": true})).await, Unavailable, "https://");
}

/// A server's TLS settings, and the certificate to trust it by.
fn tls(name: &str, self_signed: bool) -> (Option<TlsAcceptor>, String) {
    let (authority_key, key) = (KeyPair::generate().unwrap(), KeyPair::generate().unwrap());
    let mut authority = CertificateParams::new([name.to_owned()]).unwrap();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let root = authority.self_signed(if self_signed { &key } else { &authority_key }).unwrap();
    let issued = CertificateParams::new([name.to_owned()])
        .unwrap()
        .signed_by(&key, &Issuer::new(authority, authority_key))
        .unwrap();
    let chain = vec![if self_signed { &root } else { &issued }.der().clone()];
    let server = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key.serialize_der().try_into().unwrap());
    (Some(Arc::new(server.unwrap()).into()), root.pem())
}

#[tokio::test]
async fn tls_trusts_a_custom_authority_only_where_it_is_configured() {
    for self_signed in [false, true] {
        let ((acceptor, root), content) = (tls("127.0.0.1", self_signed), Content::app().await);
        let mock = Mock::start_with(acceptor, move |request| content.answer(request)).await;
        let shared = client();
        let with = async |entry| pull(&session_of(&shared, &mock.url, config(json!([entry])))).await;
        with(json!({"type": "http.config.ocm.software", "rootCAsPEM": root})).await.unwrap();
        with(json!({"type": "http.config.ocm.software", "insecureSkipVerify": true})).await.unwrap();
        with(credentials(mock.port, json!({"certificateAuthority": root}))).await.unwrap();
        assert_fails(with(json!({})).await, Denied, "missing from rootCAsPEM");
        let other = tls("127.0.0.1", self_signed).1;
        assert_fails(
            with(json!({"type": "http.config.ocm.software", "rootCAsPEM": other})).await,
            Denied,
            "invalid peer certificate",
        );
    }
}

#[tokio::test]
async fn tls_checks_the_name_and_is_never_left_for_plain_http() {
    let trusting = |root: String, url: &str| {
        session_of(&Client::new(Options { root_cas_pem: root, ..Options::default() }), url, Config::default())
    };
    for self_signed in [false, true] {
        let (acceptor, root) = tls("registry.example", self_signed);
        let misnamed = Mock::start_with(acceptor, |_| Answer::status(200)).await;
        assert_fails(trusting(root, &misnamed.url).check_health().await, Denied, "not valid for name");
    }
    let plain = Mock::start(|_| Answer::status(200)).await;
    for (status, header, value) in
        [(307, "location", plain.url.clone()), (401, "www-authenticate", format!("Bearer realm=\"{}\"", plain.url))]
    {
        let (acceptor, root) = tls("127.0.0.1", false);
        let mock = Mock::start_with(acceptor, move |_| Answer::with_header(status, header, &value)).await;
        assert_fails(pull(&trusting(root, &mock.url)).await, Denied, "does not use TLS");
    }
    assert_eq!(plain.connections(), 0);
}
