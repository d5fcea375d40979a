//! `diff -f` takes from an OCM chain what the operator takes, and refuses what it refuses.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tidewright_ocm::{DigestSpec, NewComponent};

use super::User;
use crate::harness::manifests::*;
use crate::harness::{World, eventually, message};
use crate::ocm::gate::Gate;
use crate::ocm::support::*;

const UNVERIFIED: &str = "is not verified";

fn chain_of(user: &User) -> Chain {
    let chain = Chain::new(user.world.scene_in(&user.namespace));
    chain.grant(&ALL_VERBS);
    chain
}

fn deployer() -> Value {
    object(API, DEPLOYER, "app")
        .with("/spec", json!({"resourceRef": {"name": "app"}, "serviceAccountName": "deployer"}))
}

fn component() -> Value {
    object("core.cs.sap.com/v1alpha1", "Component", "app").with("/spec/sourceRef/ocmResource/name", "app")
}

fn resolve_signed(chain: &Chain, resource: Value) {
    chain.repository(json!({}));
    chain.follow(json!({"verify": [{"signature": "release", "value": BASE64_STANDARD.encode(KEY.public_key_pem())}]}));
    chain.resource(resource);
}

/// Signed, with the content of its resource left out of the signature.
fn excluding(chain: &Chain, version: &str) -> NewComponent {
    let mut component = chain.version(version, &[config_map("a", version)]);
    component.resources[0].digest = Some(DigestSpec {
        hash_algorithm: "NO-DIGEST".into(),
        normalisation_algorithm: "EXCLUDE-FROM-SIGNATURE".into(),
        value: "NO-DIGEST".into(),
    });
    signed(component)
}

#[test]
fn a_resource_that_is_too_large_for_a_deployer_is_too_large_for_its_diff() {
    let user = User::new("cli-chain-size");
    let chain = chain_of(&user);
    let content = chain.text(&[config_map("a", "1")]) + &"\n".repeat(2 << 20);
    chain.push(&NewComponent::new(NAME, "1.0.0", "acme").with_blob("manifests", "application/yaml", content));
    chain.resolve();
    chain.create(deployer());
    let refusal = "exceeds the limit of 2097152";
    chain.await_verdict(DEPLOYER, "GetOCMResourceFailed", refusal);
    user.want(&[deployer()]);
    user.exits(2, "diff -f app.yaml").says(refusal);
    user.exits(1, "diff -f app.yaml --deployer-download-max-resource-size 3Mi").says("ConfigMap");
    user.exits(2, "diff app app.yaml --deployer-download-max-resource-size 3Mi").says("cannot be used with");
}

#[test]
fn a_diff_has_only_the_logins_that_reach_its_owner() {
    let user = User::new("cli-chain-login");
    let chain = chain_of(&user);
    chain.release("1.0.0", &[config_map("a", "1")]);
    let gate = Gate::before(&chain.registry);
    let login = "dXNlcjpodW50ZXIy";
    gate.rules().login = Some(login);
    let docker = json!({"auths": {&gate.address: {"auth": login}}});
    user.put_secret("login", json!({".dockerconfigjson": docker.to_string()}));
    let place = json!({"type": "OCIRegistry", "baseUrl": format!("http://{}/$NS", gate.address)});
    chain.repository(json!({"repositorySpec": place, "ocmConfig": [{"kind": "Secret", "name": "login"}]}));
    chain.follow(json!({}));
    chain.resource(
        json!({"ocmConfig": [{"apiVersion": API, "kind": "Component", "name": "app", "policy": "DoNotPropagate"}]}),
    );
    chain.create(deployer());
    chain.await_verdict(DEPLOYER, "GetComponentVersionFailed", "401");
    for owner in [deployer(), component()] {
        user.want(&[owner]);
        user.exits(2, "diff -f app.yaml").says("401");
    }

    let inheriting =
        json!({"componentRef": {"name": "app"}, "resource": {"byReference": {"resource": {"name": "manifests"}}}});
    user.want(&[object(API, "Resource", "app").with("/spec", inheriting), component()]);
    user.exits(1, "diff -f app.yaml").says("ConfigMap");
    let borrowing =
        deployer().with("/spec/ocmConfig", json!([{"apiVersion": API, "kind": "Repository", "name": "app"}]));
    user.want(std::slice::from_ref(&borrowing));
    user.exits(1, "diff -f app.yaml").says("ConfigMap");
    chain.create(borrowing);
    chain.await_version("1.0.0");
}

#[test]
fn a_diff_refuses_a_resource_that_has_no_digest_beneath_a_signature() {
    let user = User::new("cli-chain-undigested");
    let chain = chain_of(&user);
    let mut child = chain.version("1.0.0", &[config_map("a", "1")]);
    (child.name, child.resources[0].digest) = ("acme.example/child".into(), None);
    chain.push(&child);
    let parent = NewComponent::new(NAME, "1.0.0", "acme").with_reference("child", &child.descriptor().unwrap());
    chain.push(&signed(parent.unwrap()));
    let selector = json!({"resource": {"name": "manifests"}, "referencePath": [{"name": "child"}]});
    resolve_signed(&chain, json!({"resource": {"byReference": selector}}));
    chain.await_verdict(RESOURCE, "GetOCMResourceFailed", "no signature covers it");
    user.want(&[deployer()]);
    user.exits(2, "diff -f app.yaml").says("no signature covers it");
}

#[test]
fn content_that_a_signature_leaves_out_is_said_to_be_unverified() {
    let user = User::new("cli-chain-excluded");
    let chain = chain_of(&user);
    chain.push(&excluding(&chain, "1.0.0"));
    resolve_signed(&chain, json!({}));
    chain.await_verdict(RESOURCE, "Succeeded", "");
    for owner in [deployer(), component()] {
        user.want(&[owner]);
        user.exits(1, "diff -f app.yaml").says(UNVERIFIED);
        user.exits(2, "diff -f app.yaml --refuse-unverified-resources").says(UNVERIFIED);
    }
    chain.await_verdict(RESOURCE, "Succeeded", UNVERIFIED);
    user.write("key.pub", KEY.public_key_pem());
    user.exits(1, &format!("render ocm:{}//{NAME} --verify release=key.pub", chain.url())).says(UNVERIFIED);

    chain.create(component());
    assert!(message(&user.await_ready("app")).contains(UNVERIFIED));
    user.remove("app");
    chain.create(deployer());
    chain.await_verdict(DEPLOYER, "Succeeded", UNVERIFIED);
    user.run("status namespaceddeployer/app").says(UNVERIFIED);
    eventually("an event that says so", || {
        let events = json!(user.list("Event")).to_string();
        events.contains(UNVERIFIED).then_some(()).ok_or(events)
    });

    chain.push(&signed(chain.version("2.0.0", &[config_map("a", "2")])));
    assert!(!message(&chain.await_version("2.0.0")).contains(UNVERIFIED));
    assert!(!message(&chain.get(RESOURCE, "app")).contains(UNVERIFIED));
}

#[test]
fn the_operator_can_refuse_content_that_a_signature_leaves_out() {
    let chain = Chain::new(World::private(&["--refuse-unverified-resources"]).scene("unverified"));
    chain.grant(&ALL_VERBS);
    chain.push(&signed(chain.version("1.0.0", &[config_map("a", "1")])));
    resolve_signed(&chain, json!({"verificationPolicy": "Never"}));
    chain.create(deployer());
    chain.await_version("1.0.0");
    chain.push(&excluding(&chain, "2.0.0"));
    chain.await_verdict(RESOURCE, "GetOCMResourceFailed", UNVERIFIED);
    chain.await_verdict(DEPLOYER, "ResourceIsNotAvailable", UNVERIFIED);
    chain.assert_repaired("a", "1");
}

#[test]
fn the_chart_passes_the_refusal_on_only_when_asked() {
    let user = User::new("cli-chain-chart");
    let chart = crate::harness::workspace().join("charts/tidewright");
    let render = |values| user.shell(&format!("helm template {} {values}", chart.display())).with_code(0);
    render("").omits("--refuse-unverified-resources");
    render("--set manager.refuseUnverifiedResources=true").says("- --refuse-unverified-resources");
}
