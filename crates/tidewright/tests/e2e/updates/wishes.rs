//! No write takes away someone else's wish to keep a member.

use serde_json::{Value, json};

use crate::harness::manifests::*;
use crate::harness::*;

const HELM: &str = "helm.sh/resource-policy";
const OWN: &str = "component-operator.cs.sap.com/delete-policy";

fn wish(scene: &Scene, name: &str) {
    scene.kubectl(&["annotate", "--overwrite", "configmap", name, &format!("{HELM}=keep"), &format!("{OWN}=orphan")]);
}

fn wishes(object: &Value) -> [Option<&str>; 2] {
    [HELM, OWN].map(|name| object["metadata"]["annotations"][name].as_str())
}

#[test]
fn a_wish_survives_adoption_repair_reapply_and_update() {
    let scene = Scene::shared("wishes");
    let names = ["adopted", "plain", "contrary", "replaced"];
    let manifests = |value| {
        let [adopted, plain, contrary, replaced] = names.map(|name| config_map(name, value));
        [adopted, plain, contrary.annotated(OWN, "delete"), replaced.set("update-policy", "replace")]
    };
    let await_kept = |value: &str| {
        for name in names {
            let object = scene.await_that("ConfigMap", name, |it| it["data"]["key"] == value);
            assert_eq!(wishes(&object), [Some("keep"), Some("orphan")], "{name}");
        }
    };
    scene.kubectl(&["create", "configmap", "adopted"]);
    wish(&scene, "adopted");
    scene.deliver("app", json!({"reapplyInterval": "1s"}), &manifests("1"));
    names[1..].iter().for_each(|name| wish(&scene, name));
    let_time_pass();
    await_kept("1");
    names.iter().for_each(|name| scene.patch("ConfigMap", name, json!({"data": {"key": "edited"}})));
    await_kept("1");
    scene.upgrade("app", &manifests("2"));
    await_kept("2");
}

#[test]
fn a_manifest_withdraws_its_own_wish_and_anothers_forbids_recreation() {
    let user = User::new("wishes-cli");
    let frozen = |value| config_map("frozen", value).with("/immutable", true);
    user.want(&[config_map("own", "1").annotated(HELM, "keep").annotated(OWN, "orphan"), frozen("1")]);
    user.run("apply app app.yaml");
    user.want(&[config_map("own", "1"), frozen("1")]);
    user.run("apply app app.yaml");
    assert_eq!(wishes(&user.get("ConfigMap", "own")), [None, None]);

    wish(&user, "frozen");
    let before = user.get("ConfigMap", "frozen");
    user.want(&[config_map("own", "1"), frozen("2")]);
    user.exits(1, "apply app app.yaml --recreate-on-immutable").says("/delete-policy forbids recreating it");
    assert_eq!(uid(&user.get("ConfigMap", "frozen")), uid(&before));
}
