use tidewright_ocm::ErrorKind::*;
use tidewright_ocm::*;

use crate::mock::{Answer, Content, Mock};
use crate::support::*;

#[tokio::test]
async fn the_highest_match_is_chosen_under_filter_and_downgrade_policy() {
    let content = Content::of(&["1.0.0", "v1.9", "1.10.0+b.1", "2.0.0-rc.1", "nightly"].map(app)).await;
    let session = session(&content.serve().await.url);
    let select = async |semver, filter, not_below| {
        session.select_version(APP, &VersionQuery { semver, filter, not_below }).await
    };
    assert_eq!(select(">=1", "", None).await.unwrap(), "1.10.0+b.1");
    assert_eq!(select(">=1.0.0-0", "", None).await.unwrap(), "2.0.0-rc.1");
    assert_eq!(select(">=1", "^v", Some("1.9.0")).await.unwrap(), "v1.9");
    assert_eq!(select("7.1", "(", None).await.unwrap(), "7.1");
    assert_fails(select("<1.5", "", Some("v1.9")).await, DowngradeRefused, "from v1.9");
    assert_fails(select("1.0.0", "", Some("v1.9")).await, DowngradeRefused, "from v1.9");
    assert_fails(select(">=1", "(", None).await, InvalidInput, "filter");
    assert_fails(select("latest", "", None).await, InvalidInput, "invalid version constraint");
    assert_eq!(select("1.0.0-0123456", "", None).await.unwrap(), "1.0.0-0123456");
    assert_fails(select(">=3", "", None).await, NoMatchingVersion, ">=3");
    assert!(
        assert_fails(
            session.select_version("acme.example/none", &VersionQuery::new("*")).await,
            NotFound,
            "no versions"
        )
        .is_retryable()
    );
    content.add(&app("3.0.0")).await;
    assert_eq!(select(">=3", "", None).await.unwrap(), "3.0.0");
}

#[tokio::test]
async fn a_poll_costs_two_requests_however_many_versions_there_are() {
    let content = Content::of(&(0..20).map(|minor| app(&format!("1.{minor}.0"))).collect::<Vec<_>>()).await;
    let mock = content.serve().await;
    let session = session(&mock.url);
    for expected in [&["GET", "GET", "HEAD", "GET"][..], &["GET", "HEAD"]] {
        let version = session.select_version(APP, &VersionQuery::new("^1")).await.unwrap();
        assert_eq!(session.component(APP, &version, &[]).await.unwrap().descriptor().version, "1.19.0");
        assert_eq!(mock.take().iter().map(|request| request.method.as_str()).collect::<Vec<_>>(), expected);
    }
    assert_eq!(mock.connections(), 1);
}

#[tokio::test]
async fn tag_lists_are_paged_and_tags_of_other_versions_are_not_believed() {
    let content = Content::of(&["1.0.0", "1.1.0"].map(app)).await;
    let mock = Mock::start(move |request| match request.path.rsplit('/').next().unwrap() {
        "list" => Answer::Reply(
            200,
            vec![("link", r#"<list?last=1>; rel="next""#.into())],
            br#"{"tags":["1.0.0","9.0.0"]}"#.into(),
        ),
        "list?last=1" => Answer::ok(r#"{"tags":["1.1.0","8.0.0"]}"#),
        _ => content.answer(&crate::mock::Request { path: request.path.replace("9.0.0", "1.0.0"), ..request.clone() }),
    })
    .await;
    let session = session(&mock.url);
    assert_eq!(session.versions(APP).await.unwrap(), ["1.0.0", "1.1.0"]);
    assert_eq!(session.select_version(APP, &VersionQuery::new("*")).await.unwrap(), "1.1.0");
    assert_fails(
        session.component(APP, "9.0.0", &[]).await,
        Malformed,
        "holds the descriptor of acme.example/app:1.0.0",
    );
}
