//! What `cosign` has signed with a key.

use serde_json::json;

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

const OFFLINE: &str = "-y --use-signing-config=false --tlog-upload=false";

fn with_keys(name: &str) -> User {
    let user = User::new(name);
    user.sh("for name in good bad; do COSIGN_PASSWORD= cosign generate-key-pair --output-key-prefix $name; done");
    user
}

#[test]
fn both_layouts_count_and_only_for_their_own_digest() {
    let user = with_keys("cosign");
    let place = format!("{}/app", user.registry());
    let render = |version: &str, key: &str| {
        user.shell(&format!("tidewright render oci://{place}:{version} --plain-http --verify {key}.pub"))
    };
    let copy = user.push_chart("3.0.0", "");
    render("3.0.0", "good").with_code(1).says("it has no signature");
    let tag_of = |reference: &str| reference.replace("@sha256:", ":sha256-");
    for (version, is_bundle, ending) in [("1.0.0", true, ""), ("2.0.0", false, ".sig")] {
        let signed = user.push_chart(version, "");
        user.sh(&format!(
            "COSIGN_PASSWORD= cosign sign {OFFLINE} --new-bundle-format={is_bundle} --key good.key {signed}"
        ));
        render(version, "good").with_code(0).says(version);
        render(version, "bad").with_code(1).says("a key that is not among the given ones").omits("ConfigMap");
        user.sh(&format!("crane copy {}{ending} {}{ending}", tag_of(&signed), tag_of(&copy)));
        render("3.0.0", "good").with_code(1).says("for another digest");
        user.sh(&format!("crane delete {}{ending}", tag_of(&copy)));
    }
    user.write("claim.json", "{}");
    user.sh(&format!("COSIGN_PASSWORD= cosign attest {OFFLINE} --predicate claim.json --key good.key {copy}"));
    render("3.0.0", "good").with_code(1).says("an attestation, which is no signature");
}

#[test]
fn a_version_is_delivered_once_it_is_signed_and_the_last_stays_until_then() {
    let user = with_keys("cosign-operator");
    let sign = |reference: &str| user.sh(&format!("COSIGN_PASSWORD= cosign sign {OFFLINE} --key good.key {reference}"));
    sign(&user.push_chart("1.0.0", ""));
    let spec = from_registry(&user, json!({"semver": "*"}));
    user.component("app", spec.clone().with("/sourceRef/oci/verify", json!({"provider": "cosign"})));
    user.await_state("app", "Error", "set secretRef, or both matchOIDCIdentity and trustedRootSecretRef");
    user.put_secret("keys", json!({"cosign.key": user.read("good.key")}));
    user.component(
        "app",
        spec.with("/sourceRef/oci/verify", json!({"provider": "cosign", "secretRef": {"name": "keys"}})),
    );
    user.await_state("app", "Error", "Secret keys holds no public key");
    user.put_secret("keys", json!({"old.pub": user.read("bad.pub"), "new.pub": user.read("good.pub")}));
    user.await_key("a", "1.0.0");

    let next = user.push_chart("1.1.0", "");
    user.await_state("app", "Error", "is not verified: it has no signature");
    user.delete("ConfigMap", "a");
    user.await_key("a", "1.0.0");
    sign(&next);
    user.await_key("a", "1.1.0");
}
