//! The webhook, through the real API server.

use serde_json::{Value, json};
use tidewright_cluster::{Patch, View};

use super::chart::{SYSTEM, multi_tenant};
use crate::harness::manifests::*;
use crate::harness::*;

fn component(name: &str, spec: Value) -> Value {
    object("core.cs.sap.com/v1alpha1", "Component", name)
        .with("/spec", spec)
        .with("/spec/sourceRef/blueprint/name", "none")
}

fn blueprint(files: Value) -> Value {
    object("core.cs.sap.com/v1alpha1", "Blueprint", "files").with("/spec/files", files)
}

fn ocm(kind: &str, spec: Value) -> Value {
    object("delivery.ocm.software/v1alpha1", kind, "it").with("/spec", spec)
}

/// The refusal, if there is one.
fn dry_run(scene: &Scene, user: Option<&str>, object: &Value) -> Option<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let kind = format!("{}.{}", text(&object["kind"]), text(&object["apiVersion"]).split('/').next().unwrap());
    let path =
        format!("{}?dryRun=All&force=true&fieldManager=test", scene.path(&kind, &text(&object["metadata"]["name"])));
    let client = user.map_or(scene.client().clone(), |user| scene.client().impersonating(user));
    block_on(client.patch(&path, Patch::Apply, object, View::Metadata)).err().map(|error| error.message)
}

#[test]
fn what_no_schema_can_tell_is_refused_by_field_and_cause() {
    let scene = multi_tenant().world.scene("refused");
    let versioned = |semver: &str, filter: &str| {
        let spec =
            json!({"repositoryRef": {"name": "r"}, "component": "a.example/b", "interval": "1m", "semver": semver});
        ocm("Component", spec.with("/semverFilter", filter))
    };
    let computed = |expression: &str| {
        let spec = json!({"componentRef": {"name": "c"}, "resource": {"byReference": {"resource": {"name": "r"}}}});
        ocm("Resource", spec.with("/additionalStatusFields/image/tag", expression))
    };
    for (object, expected) in [
        (versioned(">= one", ""), "Component it: spec.semver: invalid version constraint"),
        (versioned("1.x", "("), "spec.semverFilter: invalid version filter"),
        (computed("resource.name +"), "spec.additionalStatusFields.image.tag: "),
        (ocm("Repository", json!({"interval": "1m", "repositorySpec": {"type": "Tape"}})), "spec.repositorySpec: "),
        (component("app", json!({"reapplyInterval": "1d"})), "spec.reapplyInterval: "),
        (blueprint(json!({"app.yaml": "a: 1\nb: ["})), "spec.files: app.yaml:"),
        (blueprint(json!({"app.yaml": "{{ if .a }}\na: 1"})), "spec.files: app.yaml:"),
        (blueprint(json!({"a.yaml": "{{ nosuch 1 }}\na: 1"})), "\"nosuch\" is not defined"),
        (blueprint(json!({"Chart.yaml": "name: a", "templates/a.yaml": "{{ end }}\na: 1"})), "templates/a.yaml:1"),
        (blueprint(json!({"../app.yaml": ""})), "../app.yaml"),
    ] {
        let refusal = dry_run(&scene, None, &object).unwrap_or_default();
        assert!(refusal.contains("denied the request") && refusal.contains(expected), "{object}: {refusal}");
        assert!(scene.apply_object("test", &object).is_err());
    }
    let delimited = "{templateSuffix: .t, leftTemplateDelimiter: '<<', rightTemplateDelimiter: '>>'}";
    for object in [
        versioned(">=1.0.0-0 <2", "rc"),
        computed("resource.name + 'x'"),
        blueprint(
            json!({"a.yaml": "{{ if .a }}\na: {{ name }}\n{{ end }}", "README.md": "[ {{", "b.yaml": "a: '{{ .Alert'"}),
        ),
        blueprint(json!({".component-config.yaml": delimited, "a.yaml.t": "<< if .a >>\na: {{\n<< end >>"})),
        blueprint(json!({".component-ignore": "old.yaml", "old.yaml": "["})),
        blueprint(
            json!({"c/Chart.yaml": "name: c", "c/files/x.yaml": "[", "c/templates/a.yaml": "{{ toToml . }}\na: 1"}),
        ),
    ] {
        assert_eq!(dry_run(&scene, None, &object), None, "{object}");
    }
    assert_eq!(scene.list("Blueprint"), [(); 0].map(|()| Value::Null));
}

#[test]
fn the_edge_that_closes_a_dependency_cycle_is_refused() {
    let scene = multi_tenant().world.scene("cycle");
    let needs = |name, others: &[&str]| {
        component(name, json!({"dependencies": others.iter().map(|other| json!({"name": other})).collect::<Value>()}))
    };
    for object in [needs("a", &["b", "c"]), needs("b", &["c"]), needs("c", &["d"])] {
        scene.apply_object("test", &object).unwrap();
    }
    let refusal = |object| scene.apply_object("test", &object).unwrap_err().message;
    assert!(refusal(needs("d", &["a"])).ends_with(&scene.expand("a cycle: $NS/d -> $NS/a -> $NS/c -> $NS/d")));
    assert!(refusal(needs("c", &["c"])).ends_with(&scene.expand("a cycle: $NS/c -> $NS/c")));
}

#[test]
fn an_author_needs_the_right_to_impersonate_the_account_that_an_owner_names() {
    let scene = multi_tenant().tenant("accounts");
    scene.kubectl(&[
        "create",
        "clusterrole",
        "owners",
        "--verb=*",
        "--resource=components.core.cs.sap.com,namespaceddeployers",
    ]);
    scene.kubectl(&["create", "rolebinding", "owners", "--clusterrole=owners", "--user=intern"]);
    let privileged = component("app", json!({"serviceAccountName": "root"}));
    let deployer = ocm("NamespacedDeployer", json!({"resourceRef": {"name": "r"}, "serviceAccountName": "root"}));
    let refusal = scene.expand("spec.serviceAccountName: intern may not impersonate the service account $NS/root");
    for object in [&privileged, &deployer] {
        assert!(dry_run(&scene, Some("intern"), object).unwrap().contains(&refusal));
        assert_eq!(dry_run(&scene, Some("tenant"), object), None);
    }
    assert_eq!(dry_run(&scene, Some("intern"), &component("app", json!({}))), None);

    scene.apply_object("test", &privileged).unwrap();
    assert!(
        dry_run(&scene, Some("intern"), &privileged.clone().with("/spec/path", "mine")).unwrap().contains(&refusal)
    );
    assert_eq!(dry_run(&scene, Some("intern"), &privileged.with("/spec/suspend", true)), None);
}

#[test]
fn reviews_go_on_while_the_certificate_is_replaced() {
    let installation = multi_tenant();
    let (scene, system) = (installation.world.scene("rotation"), installation.world.scene_in(SYSTEM));
    let bundle = || {
        system.get("ValidatingWebhookConfiguration", "tidewright-webhook")["webhooks"][0]["clientConfig"]["caBundle"]
            .take()
    };
    let mut bundles = vec![bundle()];
    // The third holds none of the certificates of the first.
    while bundles.len() < 3 {
        bundles.push(eventually("another caBundle", || {
            assert_eq!(dry_run(&scene, None, &blueprint(json!({}))), None);
            let_time_pass();
            Some(bundle()).filter(|bundle| !bundles.contains(bundle)).ok_or("the same".to_owned())
        }));
    }
    assert!(dry_run(&scene, None, &blueprint(json!({"a.yaml": "["}))).unwrap().contains("denied the request"));
    installation.replicas.iter().for_each(|replica| replica.await_readiness(200, "", ""));
}
