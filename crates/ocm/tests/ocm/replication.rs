use serde_json::json;
use tidewright_ocm::ErrorKind::NotFound;
use tidewright_ocm::*;

use crate::mock::{Answer, Content, Mock};
use crate::support::*;

/// Publishes a signed parent with an image and a child, and fetches it.
async fn publish_tree(crane: &Crane) -> (Session, ComponentVersion) {
    let digest = crane.push_image("images/app:1.0", MANIFEST.as_bytes());
    let image = json!({"type": "ociArtifact", "imageReference": format!("{}/images/app:1.0", crane.host)});
    let source = session(&crane.url);
    let large_enough_to_stream = vec![7; 5 << 20];
    let child = NewComponent::new("acme.example/child", "1.0.0+b", "acme").with_blob(
        "data",
        "text/plain",
        large_enough_to_stream,
    );
    let parent = app("1.0.0")
        .with_external("image", "ociImage", image, digest_spec("ociArtifactDigest/v1", &digest))
        .with_external("code", "git", json!({"type": "gitHub"}), digest_spec("genericBlobDigest/v1", &sha256("")))
        .with_reference("child", &source.publish(&child).await.unwrap());
    source.publish(&signed(parent.unwrap())).await.unwrap();
    let component = source.component(APP, "1.0.0", &release()).await.unwrap();
    (source, component)
}

#[tokio::test]
async fn a_copy_is_identical_and_takes_references_along_when_told_to() {
    let (from, to) = (Crane::start(), Crane::start());
    let ((source, component), target) = (publish_tree(&from).await, session(&to.url));
    assert_eq!(
        source.replicate(&component, &target, Transfer::default()).await.unwrap().components,
        ["acme.example/app:1.0.0"]
    );
    let manifest_digest =
        |crane: &Crane| crane.run(&["digest", &format!("{}/component-descriptors/{APP}:1.0.0", crane.host)]);
    assert_eq!(manifest_digest(&from), manifest_digest(&to));
    let copy = target.component(APP, "1.0.0", &release()).await.unwrap();
    assert_fails(target.follow(&copy, &[named("child")]).await, NotFound, "child");

    let outcome =
        source.replicate(&component, &target, Transfer { depth: u32::MAX, ..Transfer::default() }).await.unwrap();
    assert_eq!(outcome.components, ["acme.example/child:1.0.0+b", "acme.example/app:1.0.0"]);
    drop(from);
    let child = target.follow(&copy, &[named("child")]).await.unwrap();
    assert_eq!(target.download(&child, &named("data"), None).await.unwrap().parts[0].content.len(), 5 << 20);
}

#[tokio::test]
async fn a_copy_of_all_resources_needs_no_source_and_is_still_signed() {
    for (upload_type, access_type) in
        [(UploadType::LocalBlob, "localBlob/v1"), (UploadType::OciArtifact, "ociArtifact/v1")]
    {
        let (from, to) = (Crane::start(), Crane::start());
        let ((source, component), target) = (publish_tree(&from).await, session(&format!("{}/mirror", to.url)));
        let outcome = source
            .replicate(&component, &target, Transfer { depth: 0, copy_mode: CopyMode::AllResources, upload_type })
            .await;
        assert_eq!(
            outcome.unwrap().left_in_place,
            ["resource \"code\" of acme.example/app:1.0.0 (access type gitHub)"]
        );
        drop(from);
        let copy = target.component(APP, "1.0.0", &release()).await.unwrap();
        assert_eq!(target.pin(&copy, &named("image")).await.unwrap().access["type"], access_type);
        for name in ["image", "manifest"] {
            assert_eq!(
                target.download(&copy, &named(name), None).await.unwrap().unpack(None).unwrap()[0].content,
                MANIFEST
            );
        }
    }
}

#[tokio::test]
async fn a_component_with_an_image_travels_through_a_folder() {
    let (from, to, folder) = (Crane::start(), Crane::start(), tempfile::tempdir().unwrap());
    let ((source, component), stick, target) =
        (publish_tree(&from).await, ctf(folder.path(), "stick"), session(&to.url));
    source
        .replicate(&component, &stick, Transfer { copy_mode: CopyMode::AllResources, ..Transfer::default() })
        .await
        .unwrap();
    drop(from);
    let carried = stick.component(APP, "1.0.0", &release()).await.unwrap();
    stick
        .replicate(&carried, &target, Transfer { upload_type: UploadType::OciArtifact, ..Transfer::default() })
        .await
        .unwrap();
    target.component(APP, "1.0.0", &release()).await.unwrap();
    assert!(to.run(&["validate", "--remote", &format!("{}/images/app:1.0", to.host)]).contains("PASS"));
}

#[tokio::test]
async fn what_the_target_has_is_not_written_again() {
    let content = Content::app().await;
    let (source, target) = (session(&content.serve().await.url), content.serve().await);
    let component = source.component(APP, "1.0.0", &[]).await.unwrap();
    source.replicate(&component, &session(&target.url), Transfer::default()).await.unwrap();
    assert_eq!(target.take().iter().map(|request| request.method.as_str()).collect::<Vec<_>>(), ["HEAD", "HEAD"]);
}

#[tokio::test]
async fn a_failed_copy_leaves_no_tag() {
    let (content, to) = (Content::app().await, Crane::start());
    let from = Mock::start(move |request| {
        if request.path.contains(&sha256(MANIFEST)) { Answer::ok("corrupt") } else { content.answer(request) }
    })
    .await;
    let (source, target) = (session(&from.url), session(&to.url));
    let component = source.component(APP, "1.0.0", &[]).await.unwrap();
    // Spawned, which also shows that the future can move between threads.
    let copy = tokio::spawn(async move {
        source.replicate(&component, &session(&to.url), Transfer::default()).await.map_err(|cause| (cause, to))
    });
    let (cause, _registry) = copy.await.unwrap().unwrap_err();
    assert_eq!(cause.kind(), ErrorKind::DigestMismatch);
    assert_fails(target.component(APP, "1.0.0", &[]).await, NotFound, "not found");
}

/// Compiles only while controllers can run these calls on any thread.
#[expect(dead_code)]
fn calls_are_send(session: Session, component: ComponentVersion, new: NewComponent) {
    fn is_send<T: Send>(_: T) {}
    is_send(session.check_health());
    is_send(session.versions(APP));
    is_send(session.select_version(APP, &VersionQuery::default()));
    is_send(session.component(APP, "", &[]));
    is_send(session.component_cached(APP, "", None, &[]));
    is_send(session.follow(&component, &[]));
    is_send(session.pin(&component, &named("")));
    is_send(session.publish(&new));
    is_send(additional_status(&json!({}), &new.resources[0], component.repository(), APP));
}
