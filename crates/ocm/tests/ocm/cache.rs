use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use tidewright_ocm::ErrorKind::*;
use tidewright_ocm::{Client, Config, NewComponent, Options};

use crate::mock::{Answer, Content, Mock};
use crate::support::*;
use crate::transport::{behind_basic, login};

#[tokio::test]
async fn what_was_fetched_is_served_without_a_request_during_an_outage() {
    let child = NewComponent::new("acme.example/child", "1.0.0", "acme").with_blob("manifest", "text/plain", "child");
    let parent = signed(app("1.0.0").with_reference("child", &child.descriptor().unwrap()).unwrap());
    let (content, down) = (Content::of(&[child, parent]).await, Arc::new(AtomicU16::new(0)));
    let status = down.clone();
    let mock = Mock::start(move |request| match status.load(Ordering::SeqCst) {
        0 => content.answer(request),
        status => Answer::status(status),
    })
    .await;
    let client = client();
    let session = || session_of(&client, &mock.url, Config::default());
    let digest = session().component(APP, "1.0.0", &release()).await.unwrap().digest().clone();
    let deploy = async || {
        let root = session().component_cached(APP, "1.0.0", Some(&digest), &release()).await.unwrap();
        let child = session().follow(&root, &[named("child")]).await.unwrap();
        session().pin(&child, &named("manifest")).await.unwrap();
        assert_eq!(session().download(&child, &named("manifest"), None).await.unwrap().parts[0].content, "child");
    };
    deploy().await;
    for (status, kind) in [(503, Unavailable), (404, NotFound)] {
        down.store(status, Ordering::SeqCst);
        assert_fails(session().component(APP, "1.0.0", &[]).await, kind, "component acme.example/app:1.0.0");
        mock.take();
        deploy().await;
        assert_eq!(mock.take().len(), 0);
    }
}

#[tokio::test]
async fn a_version_that_was_pushed_again_replaces_the_cached_one() {
    let content = Content::app().await;
    let session = session(&content.serve().await.url);
    let old = session.component(APP, "1.0.0", &[]).await.unwrap();
    content.add(&signed(app("1.0.0"))).await;
    assert!(session.component_cached(APP, "1.0.0", Some(old.digest()), &release()).await.unwrap().is_verified());
    content.add(&app("1.0.0").with_blob("more", "text/plain", "more")).await;
    assert_ne!(session.component(APP, "1.0.0", &[]).await.unwrap().digest(), old.digest());
    assert_fails(session.component_cached(APP, "1.0.0", Some(old.digest()), &[]).await, DigestMismatch, "descriptor");
}

#[tokio::test]
async fn a_tenant_gets_nothing_that_only_another_login_could_fetch() {
    let content = Content::app().await;
    let private = Mock::start(behind_basic(move |request| content.answer(request))).await;
    let shared = client();
    pull(&session_of(&shared, &private.url, login(private.port, "hunter2"))).await.unwrap();
    for config in [Config::default(), login(private.port, "guess")] {
        assert_fails(
            session_of(&shared, &private.url, config).component_cached(APP, "1.0.0", None, &[]).await,
            Denied,
            "401",
        );
    }
    // A registry of the other tenant's own, which only claims to have the blob.
    let content = Content::app().await;
    let claiming = Mock::start(move |request| {
        if request.path.contains(&sha256(MANIFEST)) { Answer::status(404) } else { content.answer(request) }
    })
    .await;
    assert_fails(pull(&session_of(&shared, &claiming.url, Config::default())).await, NotFound, "404");
}

#[tokio::test]
async fn concurrent_downloads_share_one_request() {
    let mock = Content::app().await.serve().await;
    let session = session(&mock.url);
    let component = session.component(APP, "1.0.0", &[]).await.unwrap();
    mock.take();
    let mut downloads = tokio::task::JoinSet::new();
    for _ in 0..16 {
        let (session, component) = (session.clone(), component.clone());
        downloads.spawn(async move { session.download(&component, &named("manifest"), None).await.unwrap() });
    }
    assert!(downloads.join_all().await.iter().all(|payload| payload.parts[0].content == MANIFEST));
    assert_eq!(mock.take().len(), 1);
}

#[tokio::test]
async fn the_cache_keeps_to_its_bound_and_drops_the_least_recently_used() {
    let sizes = [("a", 40_000), ("b", 40_001), ("c", 40_002), ("huge", 200_000)];
    let component =
        sizes.into_iter().fold(app("1.0.0"), |it, (name, size)| it.with_blob(name, "text/plain", vec![b'x'; size]));
    let mock = Content::of(&[component]).await.serve().await;
    let client = Client::new(Options { cache_bytes: 100_000, ..Options::default() });
    let session = session_of(&client, &mock.url, Config::default());
    let component = session.component(APP, "1.0.0", &[]).await.unwrap();
    mock.take();
    for (name, requests) in [("a", 1), ("b", 1), ("a", 0), ("c", 1), ("huge", 1), ("a", 0), ("b", 1)] {
        session.download(&component, &named(name), None).await.unwrap();
        assert_eq!(mock.take().len(), requests, "{name}");
        assert!(client.cache.stats().bytes <= 100_000);
    }
    assert_fails(session.download(&component, &named("a"), Some(39_999)).await, TooLarge, "40000 bytes");
}
