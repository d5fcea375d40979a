//! Charts and manifests from an OCM Resource.

use base64::Engine as _;
use serde_json::{Value, json};
use tidewright_ocm::{Client, Config, NewComponent, Options, Padding, RepositorySpec, Session, SigningKey};

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

const NAME: &str = "acme.example/app";

/// Publishes to a part of the registry, and points the chain there.
fn release(scene: &Scene, part: &str, component: NewComponent, key: &SigningKey) {
    let url = format!("http://{}/{}/{part}", scene.world.sandbox.registry_address().unwrap(), scene.namespace);
    let session =
        Session::new(&Client::new(Options::default()), RepositorySpec::registry(&url, "").unwrap(), Config::default());
    block_on(session.publish(&component)).unwrap();
    let public_key = base64::engine::general_purpose::STANDARD.encode(key.public_key_pem());
    let verify = json!([{"signature": "release", "value": public_key}]);
    let chain = [
        ("Repository", json!({"interval": "1h", "repositorySpec": {"type": "OCIRegistry", "baseUrl": url}})),
        (
            "Component",
            json!({"interval": "500ms", "repositoryRef": {"name": "app"}, "component": NAME, "semver": ">=1.0.0", "verify": verify}),
        ),
        (
            "Resource",
            json!({"componentRef": {"name": "app"}, "resource": {"byReference": {"resource": {"name": "content"}}}}),
        ),
    ];
    for (kind, spec) in chain {
        scene.apply_object("test", &object("delivery.ocm.software/v1alpha1", kind, "app").with("/spec", spec)).unwrap();
    }
}

/// The image's registry is never asked, because the descriptor has its digest.
fn version(number: &str, content: Vec<u8>, registry: &str, key: &SigningKey) -> NewComponent {
    let digest =
        json!({"hashAlgorithm": "SHA-256", "normalisationAlgorithm": "ociArtifactDigest/v1", "value": "a".repeat(64)});
    let access = json!({"type": "ociArtifact", "imageReference": format!("{registry}/shop/api:1.2")});
    NewComponent::new(NAME, number, "acme")
        .with_blob("content", "application/octet-stream", content)
        .with_external("api", "ociImage", access, Some(serde_json::from_value(digest).unwrap()))
        .signed("release", key, Padding::Pss)
        .unwrap()
}

fn from_resource() -> Value {
    json!({"sourceRef": {"ocmResource": {"name": "app"}}})
}

#[test]
fn a_signed_chart_is_delivered_in_waves_with_the_images_of_wherever_its_component_is() {
    let (scene, key) = (Scene::shared("ocm-chart"), SigningKey::generate().unwrap());
    let image = "${ocm.images.api.repository}:${ocm.images.api.tag}";
    scene.component("app", from_resource().with("/values/image", image));
    scene.await_state("app", "Pending", "Resource $NS/app does not exist");

    let files = chart(&[config_map("late", "{{ .Values.image }}").set("apply-order", 1), config_map("soon", "1")])
        .with("/values.schema.json", r#"{"properties": {"image": {}}, "additionalProperties": false}"#);
    let content = pack_files(&files);
    release(&scene, "origin", version("1.0.0", content.clone(), "127.0.0.1:1/origin", &key), &key);
    scene.await_key("late", "127.0.0.1:1/origin/shop/api:1.2");
    assert_in_order(&scene.member_writes(), &["configmaps/soon", "configmaps/late"]);
    release(&scene, "mirror", version("1.0.0", content.clone(), "127.0.0.1:1/mirror", &key), &key);
    scene.await_key("late", "127.0.0.1:1/mirror/shop/api:1.2");

    release(&scene, "mirror", version("2.0.0", content, "127.0.0.1:1/forged", &SigningKey::generate().unwrap()), &key);
    scene.await_state("app", "Pending", "is not ready");
    scene.delete("ConfigMap", "late");
    scene.await_key("late", "127.0.0.1:1/mirror/shop/api:1.2");
    scene.remove("app");
}

#[test]
fn bare_manifests_are_templates_that_see_the_images() {
    let (scene, key) = (Scene::shared("ocm-manifests"), SigningKey::generate().unwrap());
    let content = template("a", "key: {{ .ocm.images.api.reference }}").into_bytes();
    release(&scene, "origin", version("1.0.0", content, "127.0.0.1:1", &key), &key);
    scene.component("app", from_resource());
    scene.await_key("a", &format!("127.0.0.1:1/shop/api:1.2@sha256:{}", "a".repeat(64)));
    scene.component("app", from_resource().with("/values/image", "${ocm.images.web.tag}"));
    scene.await_state("app", "Error", "has the images [api]");
}

#[test]
fn links_that_stay_inside_a_resource_are_followed() {
    let (scene, key) = (Scene::shared("ocm-links"), SigningKey::generate().unwrap());
    let directory = tempfile::tempdir().unwrap();
    let place = |name: &str| directory.path().join(name);
    for name in ["soft", "hard"] {
        std::fs::write(place(&format!("{name}.txt")), config_map(name, "1").to_string()).unwrap();
    }
    std::os::unix::fs::symlink("soft.txt", place("soft.yaml")).unwrap();
    std::fs::hard_link(place("hard.txt"), place("hard.yaml")).unwrap();
    let component =
        NewComponent::new(NAME, "1.0.0", "acme").with_blob("content", "application/x-tar", pack(directory.path()));
    release(&scene, "links", component.signed("release", &key, Padding::Pss).unwrap(), &key);
    scene.component("app", json!({"sourceRef": {"ocmResource": {"name": "app"}}}));
    scene.await_state("app", "Ready", "2 objects are ready");
}
