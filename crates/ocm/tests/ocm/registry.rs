//! Reading from and writing to a real registry.

use serde_json::{Value, json};
use tidewright_ocm::ErrorKind::*;
use tidewright_ocm::VersionQuery;

use crate::support::*;

#[tokio::test]
async fn a_signed_component_goes_in_and_comes_out() {
    let crane = Crane::start();
    let url = format!("{}/team", crane.url);
    for version in ["1.0.0", "1.1.0+build.7"] {
        session(&url).publish(&signed(app(version))).await.unwrap();
    }
    crane.push_image(&format!("team/component-descriptors/{APP}:9.0.0"), b"no component");
    let session = session(&url);
    session.check_health().await.unwrap();
    assert_eq!(session.versions(APP).await.unwrap(), ["1.0.0", "1.1.0+build.7"]);
    let version = session.select_version(APP, &VersionQuery::new(">=1")).await.unwrap();
    let component = session.component(APP, &version, &release()).await.unwrap();
    let payload = session.download(&component, &named("manifest"), None).await.unwrap();
    assert!(component.is_verified() && !component.leaves_unverified(&component.descriptor().resources[0]));
    assert_eq!(payload.parts[0].content, MANIFEST);
    assert!(
        crane.run(&["ls", &format!("{}/team/component-descriptors/{APP}", crane.host)]).contains("1.1.0.build-build.7")
    );
    assert_fails(session.component(APP, "9.0.0", &[]).await, Malformed, "not a component version");
    assert_fails(session.component(APP, "3.0.0", &[]).await, NotFound, "not found in");
    assert_fails(session.component("../other", "1.0.0", &[]).await, InvalidInput, "repository path");
    drop(crane);
    assert!(assert_fails(session.check_health().await, Unavailable, "cannot reach").is_retryable());
}

#[tokio::test]
async fn artifacts_are_pinned_and_downloaded_by_their_recorded_digest() {
    let crane = Crane::start();
    let digest = crane.push_image("images/app:1.0", MANIFEST.as_bytes());
    let reference = format!("{}/images/app:1.0", crane.host);
    let image = json!({"type": "ociArtifact", "imageReference": reference});
    let chart = json!({"type": "helm", "helmRepository": format!("oci://{}/images", crane.host), "helmChart": "app", "version": "1.0"});
    let layer = &serde_json::from_str::<Value>(&crane.run(&["manifest", &reference])).unwrap()["layers"][0];
    let layer_access = json!({"type": "ociBlob", "ref": reference, "digest": layer["digest"], "size": layer["size"]});
    let component = app("1.0.0")
        .with_external("image", "ociImage", image.clone(), digest_spec("ociArtifactDigest/v1", &digest))
        .with_external("open", "ociImage", image, None)
        .with_external("chart", "helmChart", chart, digest_spec("genericBlobDigest/v1", &digest))
        .with_external(
            "layer",
            "blob",
            layer_access,
            digest_spec("genericBlobDigest/v1", layer["digest"].as_str().unwrap()),
        )
        .with_external("code", "git", json!({"type": "gitHub", "commit": "abc"}), None);
    let first = session(&crane.url);
    first.publish(&component).await.unwrap();
    let component = first.component(APP, "1.0.0", &[]).await.unwrap();
    for name in ["image", "open"] {
        let pinned = first.pin(&component, &named(name)).await.unwrap();
        assert_eq!(pinned.access["imageReference"], format!("{reference}@{digest}"));
        assert_eq!(pinned.digest, digest_spec("ociArtifactDigest/v1", &digest));
    }
    let images = ["image", "open"].map(|name| (name.to_owned(), format!("{reference}@{digest}")));
    assert_eq!(first.images(&component).await.unwrap(), images.into());
    for name in ["chart", "layer", "code"] {
        assert_eq!(
            &first.pin(&component, &named(name)).await.unwrap(),
            component.descriptor().resource(&named(name)).unwrap()
        );
    }
    assert_fails(first.download(&component, &named("code"), None).await, Unsupported, "gitHub");
    assert_fails(first.download(&component, &named("image"), Some(10)).await, TooLarge, "limit of 10");

    crane.push_image("images/app:1.0", b"the tag has moved");
    let later = session(&crane.url);
    assert_fails(later.pin(&component, &named("image")).await, DigestMismatch, &digest);
    for name in ["image", "chart", "layer"] {
        assert_eq!(
            later.download(&component, &named(name), None).await.unwrap().unpack(None).unwrap()[0].content,
            MANIFEST
        );
    }
}
