//! Service accounts under real RBAC, and what an operator for many tenants refuses.

use serde_json::{Value, json};

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

const ALL_VERBS: &[&str] = &["*"];

/// Lets the account `deployer` of `tenant` use ConfigMaps and Jobs in the namespace of `scene`.
fn grant(scene: &Scene, tenant: &Scene, verbs: &[&str]) {
    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, "deployer");
    let rule = json!({"apiGroups": ["", "batch"], "resources": ["configmaps", "jobs"], "verbs": verbs});
    let binding = rbac("RoleBinding")
        .with("/roleRef", json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "deployer"}))
        .with("/subjects", json!([{"kind": "ServiceAccount", "name": "deployer", "namespace": tenant.namespace}]));
    tenant.apply(&object("v1", "ServiceAccount", "deployer").to_string());
    scene.apply(&rbac("Role").with("/rules", json!([rule])).to_string());
    scene.apply(&binding.to_string());
}

fn as_deployer() -> Value {
    json!({"serviceAccountName": "deployer"})
}

fn revoke(scene: &Scene, tenant: &Scene) {
    scene.delete("RoleBinding", "deployer");
    let client = scene.client().impersonating(&format!("system:serviceaccount:{}:deployer", tenant.namespace));
    let read = || block_on(client.find(&scene.path("ConfigMap", "any"), tidewright_cluster::View::Metadata));
    eventually("the right to go", || read().err().ok_or(String::new()));
}

#[test]
fn writes_and_lookups_have_only_the_accounts_rights() {
    let scene = Scene::shared("account");
    scene.put_secret("private", json!({"key": "MACKEREL"}));
    scene.start("app", as_deployer(), &[config_map("a", "1")]);
    scene.await_state("app", "Error", "system:serviceaccount:$NS:deployer");
    grant(&scene, &scene, ALL_VERBS);
    scene.await_ready("app");

    let peek = |function: &str| {
        template("a", &scene.expand(&format!("key: '{{{{ {function} \"v1\" \"Secret\" \"$NS\" \"private\" }}}}'")))
    };
    let sources = [json!({"a.yaml": peek("lookup")}), json!({"a.yaml": peek("localLookup")}), chart(&[peek("lookup")])];
    for (index, files) in sources.into_iter().enumerate() {
        scene.publish_files("app", files);
        scene.await_that("Component", "app", |app| {
            app["status"]["lastAttemptedRevision"] == format!("generation:{}", index + 2)
        });
        scene.await_state("app", "Error", "cannot get resource");
    }
    scene.await_key("a", "1");
    let mut on_members = scene.requests().into_iter().filter(|request| ["a", "private"].contains(&&*request.name));
    assert!(on_members.all(|request| request.impersonated.ends_with(":deployer")));
}

#[test]
fn a_deletion_without_rights_names_them_and_finishes_when_they_return() {
    let scene = Scene::shared("revoked");
    grant(&scene, &scene, ALL_VERBS);
    scene.deliver("app", as_deployer(), &[config_map("a", "1")]);
    revoke(&scene, &scene);
    scene.delete("Component", "app");
    scene.await_state("app", "Error", "cannot delete resource");
    assert!(scene.exists("ConfigMap", "a"));
    grant(&scene, &scene, ALL_VERBS);
    scene.await_gone("Component", "app");
    assert!(!scene.exists("ConfigMap", "a"));
}

#[test]
fn a_namespace_goes_though_its_rights_went_first_and_what_is_left_elsewhere_is_reported() {
    let (scene, elsewhere) = (Scene::shared("leaving"), Scene::shared("elsewhere"));
    grant(&scene, &scene, ALL_VERBS);
    grant(&elsewhere, &scene, ALL_VERBS);
    let far = config_map("far", "1").with("/metadata/namespace", &*elsewhere.namespace);
    let drain = job("drain").annotated("tidewright.dev/hook", "pre-delete");
    scene.deliver("app", as_deployer(), &[config_map("near", "1"), far, drain]);
    revoke(&elsewhere, &scene);
    scene.delete("Namespace", "$NS");
    scene.await_gone("Component", "app");
    assert!(elsewhere.exists("ConfigMap", "far"));
    scene.world.scene_in("default").await_event("LeftBehind", &format!("ConfigMap {}/far", elsewhere.namespace));
    scene.await_gone("Namespace", "$NS");
}

#[test]
fn an_operator_for_many_tenants_confines_them() {
    let (allowed, forbidden) = (Server::start(), Server::start());
    let hosts = format!("--allowed-source-hosts={}", allowed.address);
    let flags =
        ["--default-service-account=deployer", "--no-cross-namespace-refs", "--no-lookup-with-kubeconfig", &hosts];
    let world = World::private(&flags);
    let (scene, other) = (world.scene("tenant"), world.scene("other"));
    grant(&scene, &scene, ALL_VERBS);
    grant(&other, &other, ALL_VERBS);
    other.deliver("app", json!({}), &[config_map("a", "1")]);
    scene.start("app", json!({}), &[config_map("a", "1").with("/metadata/namespace", "default")]);
    scene.await_state("app", "Error", "system:serviceaccount:$NS:deployer");
    scene.publish("app", &[r#"{{ lookupWithKubeConfig "v1" "ConfigMap" "a" "b" "text" }}"#]);
    scene.await_state("app", "Error", "refuses lookups with a kubeconfig");

    let theirs = json!({"namespace": other.namespace, "name": "app"});
    let outside = forbidden.serve("/app", "v1", archive(&[config_map("a", "1")]));
    let kubeconfig = json!({
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": format!("http://{}", forbidden.address)}}],
    });
    scene.put_secret("remote", json!({"value": kubeconfig.to_string()}));
    let cases = [
        (json!({"sourceRef": {"blueprint": theirs}}), "is in another namespace"),
        (json!({"sourceRef": {"fluxBucket": theirs}}), "is in another namespace"),
        (from_url(&outside), "is not among the hosts"),
        (from_url(&allowed.redirect("/away", &outside)), "is not among the hosts"),
        (json!({"kubeConfig": {"secretRef": {"name": "remote"}}}), "is not among the hosts"),
        (json!({"dependencies": [theirs]}), "is in another namespace"),
    ];
    for (spec, expected) in cases {
        scene.component("app", spec);
        scene.await_state("app", "Error", expected);
    }
    other.remove("app");
    assert_eq!(forbidden.count(""), 0);
    scene.component("app", from_url(&allowed.serve("/app", "v1", archive(&[config_map("a", "1")]))));
    assert_eq!(scene.await_state("app", "Ready", "")["status"]["lastAppliedRevision"], "v1");
}

/// The kubeconfig is the sandbox's own, narrowed to an account that may not watch.
#[test]
fn members_are_polled_where_nobody_may_watch_them() {
    let scene = Scene::shared("polling");
    grant(&scene, &scene, &["get", "create", "patch", "update", "delete"]);
    let mut kubeconfig = tidewright_yaml::value(&std::fs::read(scene.world.sandbox.kubeconfig()).unwrap()).unwrap();
    kubeconfig["users"][0]["user"]["as"] = scene.expand("system:serviceaccount:$NS:deployer").into();
    scene.put_secret("narrow", json!({"value": kubeconfig.to_string()}));
    let component =
        scene.deliver("app", json!({"kubeConfig": {"secretRef": {"name": "narrow"}}}), &[config_map("a", "1")]);
    assert!(message(&component).contains("polling ConfigMap"), "{}", message(&component));
    scene.delete("ConfigMap", "a");
    scene.await_exists("ConfigMap", "a");
    scene.remove("app");
    assert!(!scene.exists("ConfigMap", "a"));
}
