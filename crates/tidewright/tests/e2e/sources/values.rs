//! Values, variables and keys from Secrets.

use serde_json::json;
use tidewright_api::go_json::sha256_hex;

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn a_component_is_woken_when_its_secret_comes_changes_and_goes_and_asks_nothing_in_between() {
    let scene = Scene::shared("values-from");
    let spec = json!({"valuesFrom": [{"name": "low"}, {"name": "high", "key": "mine"}], "values": {"c": "spec"}});
    scene.put_secret("low", json!({"values.yaml": "{a: low, b: low, c: low}"}));
    scene.start("app", spec, &[template("a", "key: {{ .a }}-{{ .b }}-{{ .c }}")]);
    scene.await_state("app", "Pending", "spec.valuesFrom: Secret $NS/high does not exist");
    scene.put_secret("high", json!({"other": ""}));
    scene.await_state("app", "Pending", "Secret $NS/high has no key mine");
    scene.put_secret("high", json!({"mine": "{b: high, c: high}"}));
    scene.await_key("a", "low-high-spec");
    scene.put_secret("low", json!({"values.yaml": "a: new"}));
    scene.await_key("a", "new-high-spec");
    assert_eq!(scene.await_ready("app")["status"]["revision"], 2);

    let_time_pass();
    let settled = scene.requests().len();
    scene.put_secret("unrelated", json!({"values": "a: unrelated"}));
    let_time_pass();
    assert_eq!(scene.requests()[settled..], []);
    let is_full_list =
        |uri: &str| uri.starts_with("/api/v1/secrets?") && !uri.ends_with("limit=1") && !uri.contains("labelSelector");
    assert!(!scene.world.requests().iter().any(|request| request.verb == "list" && is_full_list(&request.uri)));

    scene.delete("Secret", "low");
    scene.await_state("app", "Pending", "Secret $NS/low does not exist");
    scene.remove("app");
}

#[test]
fn the_component_digest_covers_each_secret_as_component_operator_does() {
    let scene = Scene::shared("digest");
    scene.put_secret("v", json!({"values": "a: 1", "unused": "x"}));
    scene.put_secret("empty", json!({}));
    scene.put_secret("vars", json!({"B": "hi", "A": ""}));
    let spec = r#"{"sourceRef":{"blueprint":{"name":"app"}},"valuesFrom":[{"name":"v"}],"decryption":{"secretRef":{"name":"empty"}},"postBuild":{"substituteFrom":[{"name":"vars"}]}}"#;
    let status = scene.deliver("app", serde_json::from_str(spec).unwrap(), &[config_map("a", "1")])["status"].take();
    let hex = |text: &str| sha256_hex(text.as_bytes());
    let artifact = &status["sourceRef"]["artifact"];
    let hashed = format!(
        r#"[{{"annotations":null,"generation":1,"refs:[\"Decryption\",\"SecretRef\"]":"{}","refs:[\"PostBuild\",\"SubstituteFrom\",\"0\"]":"{}","refs:[\"SourceRef\"]":"{}","refs:[\"ValuesFrom\",\"0\"]":"{}","spec":{spec}}}]"#,
        hex("[null]"),
        hex(r#"[{"A":"","B":"aGk="}]"#),
        hex(&json!([artifact["url"], artifact["digest"], artifact["revision"]]).to_string()),
        hex("a: 1"),
    );
    assert_eq!(status["processingDigest"], hex(&hashed));
}

#[test]
fn post_build_substitutes_patches_and_replaces_images_and_strings_stay_strings() {
    let scene = Scene::shared("post-build");
    scene.put_secret("vars", json!({"A": "no", "B": "hidden", "COUNT": "0"}));
    let post_build = json!({
        "substituteFrom": [{"name": "vars"}],
        "substitute": {"B": "0755"},
        "patches": [
            {"patch": "- {op: add, path: /data/patched, value: 'yes'}", "target": {"kind": "ConfigMap"}},
            {"patch": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {minReadySeconds: 3}}"},
        ],
        "images": [{"name": "app", "newTag": "2"}],
    });
    let web = deployment("web", 0).with("/spec/replicas", "${COUNT}").to_string();
    let data = template("a", "a: ${A}\nb: ${B}\nc: {{ quote .c }}");
    scene.deliver("app", json!({"postBuild": post_build, "values": {"c": "12e03"}}), &[data, web]);
    assert_eq!(scene.get("ConfigMap", "a")["data"], json!({"a": "no", "b": "0755", "c": "12e03", "patched": "yes"}));
    let web = &scene.get("Deployment", "web")["spec"];
    assert_eq!((&web["replicas"], &web["minReadySeconds"]), (&json!(0), &json!(3)));
    assert_eq!(web["template"]["spec"]["containers"][0]["image"], "app:2");
}

#[test]
fn sops_files_are_decrypted_with_the_components_keys_and_a_tampered_one_is_refused() {
    let scene = Scene::shared("sops");
    let encrypted = encrypted(&template("plain", "key: decrypted"));
    scene.put_secret("keys", json!({"team.agekey": IDENTITY}));
    scene.deliver("app", json!({"decryption": {"provider": "sops", "secretRef": {"name": "keys"}}}), &[&encrypted]);
    scene.await_key("plain", "decrypted");

    scene.publish("app", &[encrypted.replace("name: plain", "name: tampered")]);
    scene.await_state("app", "Error", "app.yaml");
    assert!(scene.exists("ConfigMap", "plain") && !scene.exists("ConfigMap", "tampered"));
    scene.component("app", json!({"decryption": {"provider": "vault", "secretRef": {"name": "keys"}}}));
    scene.await_state("app", "Error", "spec.decryption.provider");
    scene.assert_no_leak("app", IDENTITY);
}

#[test]
fn no_value_from_a_secret_is_quoted_by_a_parser_a_template_or_the_server() {
    let scene = Scene::shared("values-leak");
    scene.put_secret("v", json!({"values": "a: *SWORDFISH"}));
    scene.start("app", json!({"valuesFrom": [{"name": "v"}]}), &["{{ fail .a }}"]);
    scene.await_state("app", "Error", "Secret $NS/v, key values: not YAML at line 1");
    scene.assert_no_leak("app", "SWORDFISH");
    scene.put_secret("v", json!({"values": "a: SWORDFISH!"}));
    scene.await_state("app", "Error", "***");
    let refused = config_map("a", "1").with("/metadata/labels/a", "{{ .a }}");
    let unchecked = config_map("a", "1").set("apply-order", "{{ .a }}");
    for (manifest, expected) in [(unchecked, "apply-order"), (refused, "cannot be created")] {
        scene.publish("app", &[manifest]);
        assert!(message(&scene.await_state("app", "Error", expected)).contains("***"));
        scene.await_event("Error", expected);
        scene.assert_no_leak("app", "SWORDFISH");
    }
}
