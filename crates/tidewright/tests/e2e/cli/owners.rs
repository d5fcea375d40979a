//! Releases among Components and deployers, and the commands that work on all of them.

use serde_json::{Value, json};

use super::User;
use crate::harness::manifests::*;
use crate::harness::uid;
use crate::ocm::support::{API, Chain, DEPLOYER};

fn chain_of(user: &User) -> Chain {
    Chain::new(user.world.scene_in(&user.namespace))
}

/// As someone would keep it in a repository.
fn as_written(object: &Value) -> Value {
    let name = object["metadata"]["name"].as_str().unwrap();
    self::object(object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap(), name)
        .with("/spec", object["spec"].clone())
}

#[test]
fn a_release_and_a_component_respect_each_other_until_told_to_adopt() {
    let user = User::new("cli-component");
    user.want(&[config_map("a", "release")]);
    user.run("apply app app.yaml");
    let first = user.get("ConfigMap", "a");
    user.start("app", json!({}), &[config_map("a", "component")]);
    user.await_state("app", "Error", "is owned by release/$NS/app");
    user.exits(1, "status app").says("say release/app or component/app");

    user.component("app", json!({"adoptionPolicy": "Always"}));
    user.await_ready("app");
    user.run("status release/app").says("is now owned by");
    user.exits(1, "apply app app.yaml").says("only Always takes it");
    user.run("delete app");
    user.exits(1, "apply app app.yaml").says("refused, and nothing was changed");
    assert_eq!(user.list("Secret").len(), 1, "only the Component's history");

    user.run("suspend app");
    user.exits(1, "diff app app.yaml --adoption-policy always").says("is taken from");
    user.run("apply app app.yaml --adoption-policy Always");
    user.remove("app");
    let last = user.get("ConfigMap", "a");
    assert_eq!((uid(&last), &last["data"]["key"]), (uid(&first), &json!("release")));
}

#[test]
fn a_release_and_a_deployer_respect_each_other_while_they_exist() {
    let user = User::new("cli-deployer");
    let chain = chain_of(&user);
    chain.deploy(json!({}), &[config_map("theirs", "1")]);
    user.want(&[config_map("theirs", "2")]);
    user.exits(1, "apply app app.yaml").says("is owned by");

    user.want(&[config_map("ours", "release")]);
    user.run("apply app app.yaml");
    chain.release("1.1.0", &[config_map("theirs", "1"), config_map("ours", "deployer")]);
    chain.await_verdict(DEPLOYER, "ApplyFailed", "is owned by release/$NS/app");
    user.run("delete app --orphan");
    chain.await_value("ours", "deployer");

    user.run("suspend namespaceddeployer/app");
    user.want(&[config_map("theirs", "2")]);
    user.run("apply app app.yaml --adoption-policy always");
    assert!(user.get("ConfigMap", "theirs")["metadata"]["ownerReferences"].as_array().is_none_or(Vec::is_empty));
    user.run("diff app app.yaml");
}

#[test]
fn status_of_a_release_shows_live_health_and_ends_with_what_blocks() {
    let user = User::new("cli-status");
    user.want(&[deployment("api", 1).held(), config_map("late", "1").set("apply-order", 1)]);
    let apply = user.launch("apply app app.yaml");
    apply.await_text("waiting  wave 0");
    let watch = user.launch("status app --watch");
    watch.await_text(&user.expand("Blocking:\n  Deployment $NS/api "));
    watch.await_text("is working on it");
    drop(apply);
    user.run("status app").says("· ConfigMap").says("no command is working on it");
    user.run("status app -o mermaid").says("flowchart LR").says("wave0 --> wave1").says("/api\"]:::waiting");
    user.release_pods();
    user.run("apply app app.yaml");
    watch.await_text("Nothing is blocking.");

    user.delete("ConfigMap", "late");
    let status = user.run("status app -o json").json();
    assert_eq!((&status["ready"], &status["waves"][1]["members"][0]["health"]), (&json!(false), &json!("Missing")));
    user.run("delete app");
    watch.finish().with_code(0).says("is gone");
    user.exits(1, "status app").says("found no owner app");
}

#[test]
fn status_names_the_deepest_cause_in_a_chain_or_a_dependency() {
    let user = User::new("cli-causes");
    let chain = chain_of(&user);
    chain.deploy(json!({}), &[config_map("a", "1")]);
    user.run("status namespaceddeployer/app").says("✓ Repository").says("✓ ConfigMap").says("Nothing is blocking.");
    chain.follow(json!({"semver": ">=9.0.0"}));
    chain.await_verdict(DEPLOYER, "ResourceIsNotAvailable", "");
    let status = user.run("status namespaceddeployers/app -o json").json();
    assert_eq!(
        (&status["blocking"][0]["object"]["kind"], status["sources"].as_array().unwrap().len()),
        (&json!("Component"), 3)
    );

    user.start("shop", json!({"dependencies": [{"name": "database"}]}), &[config_map("b", "1")]);
    user.await_state("shop", "Pending", "database");
    user.run("status component/shop")
        .says("✓ Blueprint")
        .says(&user.expand("Blocking:\n  Component $NS/database does not exist"));

    user.want(&[config_map("c", "1")]);
    user.run("apply tool app.yaml");
    let list = user.run("list -o json").json();
    let ours = list["items"].as_array().unwrap().iter().filter(|owner| owner["namespace"] == *user.namespace);
    let states: Vec<_> = ours.map(|owner| format!("{} {}", owner["kind"], owner["state"]).replace('"', "")).collect();
    assert_eq!(states, ["Release Ready", "Component Pending", "NamespacedDeployer Error"]);
    user.run("list -n default").omits("release/tool");
    user.run("list -A -n default").says("NAMESPACE").says("release/tool");
}

#[test]
fn a_suspended_component_waits_and_reconcile_starts_no_revision() {
    let user = User::new("cli-steer");
    user.deliver("app", json!({}), &[config_map("a", "1")]);
    user.run("suspend component/app").says("is suspended");
    user.await_state("app", "Pending", "suspended");
    user.exits(1, "reconcile app").says("tidewright resume component/app");
    user.run("resume app");
    let before = user.await_ready("app");
    user.patch_as("kubectl-edit", "ConfigMap", "a", json!({"data": {"added": "by hand"}}));
    user.run("reconcile app").says("is ready");
    assert_eq!(user.get("ConfigMap", "a")["data"], json!({"key": "1"}));
    assert_eq!(user.get("Component", "app")["status"]["revision"], before["status"]["revision"]);
    user.publish("app", &["kind: ["]);
    user.exits(1, "reconcile app").says("app.yaml");

    user.want(&[config_map("b", "1")]);
    user.run("apply tool app.yaml");
    user.exits(1, "suspend tool").says("is not managed by the operator");
}

#[test]
fn reconcile_brings_a_new_version_down_the_chain() {
    let user = User::new("cli-chain");
    let chain = chain_of(&user);
    chain.deploy(json!({}), &[config_map("a", "1")]);
    chain.follow(json!({"interval": "1h"}));
    user.run("reconcile app");
    chain.release("1.1.0", &[config_map("a", "2")]);
    user.run("reconcile app").says("1.1.0");
    assert_eq!(user.get("ConfigMap", "a")["data"]["key"], "2");
}

#[test]
fn a_changed_component_is_previewed_against_what_is_deployed() {
    let user = User::new("cli-pull-request");
    let component = as_written(&user.deliver(
        "app",
        json!({"values": {"v": "one"}}),
        &[config_map("a", "{{ .v }}"), config_map("b", "1")],
    ));
    user.want(std::slice::from_ref(&component));
    user.run("diff -f app.yaml").says("No changes to 2 objects");
    let changed = component.with("/spec/values/v", "two");
    user.want(std::slice::from_ref(&changed));
    user.exits(1, "diff -f app.yaml").says("-   key: one").says("+   key: two");
    let blueprint =
        as_written(&user.get("Blueprint", "app")).with("/spec/files/app.yaml", config_map("a", "one").to_string());
    user.want(&[blueprint, changed.clone()]);
    assert_eq!(user.exits(1, "diff -f app.yaml -o json").changes(), ["prune b"]);
    assert_eq!(user.get("Component", "app")["spec"]["values"]["v"], "one");

    user.want(&[changed.with("/spec/valuez", 1)]);
    user.exits(2, "diff -f app.yaml").says("app.yaml:1").says("valuez");
    user.want(&[config_map("a", "1")]);
    user.exits(2, "diff -f app.yaml").says("holds no Component or deployer");
    user.exits(2, "diff -f app.yaml --set a=b").says("<NAME>");
}

#[test]
fn a_deployer_is_previewed_with_the_version_that_the_file_asks_for() {
    let user = User::new("cli-bump");
    let chain = chain_of(&user);
    let deployer = as_written(&chain.deploy(json!({}), &[config_map("a", "1"), config_map("b", "1")]));
    chain.follow(json!({"semver": "1.0.0"}));
    user.run("reconcile app");
    chain.release("2.0.0", &[config_map("a", "2")]);
    user.want(std::slice::from_ref(&deployer));
    user.run("diff -f app.yaml").says("No changes to 2 objects");

    let spec = user.get("Component.delivery.ocm.software", "app")["spec"].clone().with("/semver", "2.0.0");
    let bumped = object(API, "Component", "app").with("/spec", spec);
    user.want(&[bumped.clone(), deployer]);
    let ran = user.exits(1, "diff -f app.yaml -o json");
    assert_eq!(ran.changes(), ["update a", "prune b"]);
    chain.create(bumped);
    let (deployed, foretold) = (chain.await_value("a", "2"), &ran.json()["changes"][0]["after"]);
    for (key, value) in foretold["metadata"]["annotations"].as_object().unwrap() {
        assert_eq!(&deployed["metadata"]["annotations"][key], value);
    }
}

#[test]
fn a_preview_hides_a_secret_that_only_the_deployed_component_names() {
    let user = User::new("cli-dropped-secret");
    user.put_secret("values", json!({"values": "word: swordfish"}));
    user.deliver("app", json!({"valuesFrom": [{"name": "values"}]}), &[config_map("a", "{{ .word }}")]);
    let spec = json!({"sourceRef": {"blueprint": {"name": "app"}}, "values": {"word": "public"}});
    user.want(&[object("core.cs.sap.com/v1alpha1", "Component", "app").with("/spec", spec)]);
    user.exits(1, "diff -f app.yaml").says("public").omits("swordfish");
}

#[test]
fn a_component_with_an_ocm_source_is_previewed() {
    let user = User::new("cli-ocm-source");
    let chain = Chain::new(user.world.scene_in(&user.namespace));
    chain.release("1.0.0", &[config_map("a", "{{ .word }}")]);
    chain.resolve();
    let spec = |word| json!({"sourceRef": {"ocmResource": {"name": "app"}}, "values": {"word": word}});
    user.component("app", spec("old"));
    user.await_ready("app");
    for (word, code, says) in [("old", 0, "No changes"), ("new", 1, "key: new")] {
        user.want(&[object("core.cs.sap.com/v1alpha1", "Component", "app").with("/spec", spec(word))]);
        user.exits(code, "diff -f app.yaml").says(says);
    }
}
