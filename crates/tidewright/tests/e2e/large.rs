//! Owners whose inventory does not fit into their head. Long names get them there with few objects.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tidewright_cluster::View;

use crate::harness::manifests::*;
use crate::harness::*;
use crate::ocm::support::Chain;
use crate::owners::{Owner, Sort};

const MEMBERS: usize = 2100;
const RECORD: &str = "tidewright.release.app";

fn name(number: usize) -> String {
    format!("m{number:04}-{}", "x".repeat(240))
}

/// The first has `value`.
fn members(count: usize, value: &str) -> Vec<Value> {
    (0..count).map(|number| config_map(&name(number), if number == 0 { value } else { "1" })).collect()
}

fn uids(scene: &Scene) -> BTreeSet<String> {
    let all = scene.list("ConfigMap");
    all.iter().filter(|it| it["metadata"]["name"] != "kube-root-ca.crt").map(|it| uid(it).to_owned()).collect()
}

fn blob_parts(owner: &Owner) -> Vec<String> {
    let parts = match owner.sort {
        Sort::Release => owner.list("Secret"),
        _ => owner.world.scene_in("default").list("Secret"),
    };
    let names = parts.iter().map(|part| part["metadata"]["name"].as_str().unwrap().to_owned());
    names.filter(|name| name != RECORD && !name.contains(".history")).collect()
}

#[track_caller]
fn await_blobs(owner: &Owner, count: usize) {
    eventually(&format!("{count} blobs"), || {
        let parts = blob_parts(owner);
        (parts.len() == count).then_some(()).ok_or(format!("{parts:?}"))
    });
}

/// Stops an owner where a crash would: its blob is written, and the head that points at it is not.
fn refuse_heads(scene: &Scene, is_refused: bool) {
    if is_refused {
        scene.apply(
            r#"{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: $NS}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [secrets, "*/status"], scope: Namespaced}]},
  matchConditions: [{name: here, expression: "request.namespace == '$NS'"}],
  validations: [{message: no head, expression: "!has(object.status) || !has(object.status.storedInventory)"},
    {message: no head, expression: "object.metadata.?annotations[?'tidewright.dev/record-format'].orValue('') != '1.1'"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: $NS},
  spec: {policyName: $NS, validationActions: [Deny]}}"#,
        );
    } else {
        scene.delete("ValidatingAdmissionPolicyBinding", "$NS");
    }
    let head = object("v1", "Secret", "probe").annotated("tidewright.dev/record-format", "1.1");
    let path = scene.expand("/api/v1/namespaces/$NS/secrets?dryRun=All");
    eventually("the policy to change", || {
        let tried = block_on(scene.client().post(&path, &head, View::Metadata));
        (tried.is_err() == is_refused).then_some(()).ok_or(format!("{tried:?}"))
    });
}

fn status(owner: &Owner, reference: &str) -> Value {
    let user = User { scene: Some(owner.world.scene_in(&owner.namespace)), ..User::offline() };
    user.run(&format!("status {reference} -o json")).json()
}

#[test]
fn an_install_that_fits_its_head_is_recorded_in_a_blob_first_and_ends_without_one() {
    let world = World::private(&[]);
    let owner = Owner::new(Sort::Component, Chain::new(world.scene("middling")));
    refuse_heads(&owner, true);
    owner.want(&members(501, "1"));
    await_blobs(&owner, 1);
    assert_eq!(owner.member_writes(), [""; 0]);
    refuse_heads(&owner, false);
    let status = owner.await_status(|status| status["state"] == "Ready");
    assert_eq!((status["inventory"].as_array().unwrap().len(), &status["storedInventory"]), (501, &Value::Null));
    await_blobs(&owner, 0);
}

fn life_in_the_operator(sort: Sort) {
    let world = World::private(&[]);
    let owner = Owner::new(sort, Chain::new(world.scene("large")));
    let (kind, _) = owner.address();

    refuse_heads(&owner, true);
    owner.want(&members(MEMBERS, "1"));
    eventually("four tries at the head", || {
        let refused = owner.requests().iter().filter(|it| it.subresource == "status" && it.code == 422).count();
        (refused >= 4).then_some(()).ok_or(format!("{refused}"))
    });
    world.kill_operator();
    assert_eq!(owner.member_writes(), [""; 0]);
    assert!((1..=2).contains(&blob_parts(&owner).len()), "a retry leaves no further blob: {:?}", blob_parts(&owner));
    refuse_heads(&owner, false);
    world.start_operator(&[]);
    eventually("the first members", || owner.exists("ConfigMap", &name(300)).then_some(()).ok_or(String::new()));
    world.start_operator(&[]);
    owner.await_settled();
    await_blobs(&owner, 1);
    let (installed, head) = (uids(&owner), owner.get(kind, "app")["status"].take());
    assert_eq!(installed.len(), MEMBERS);
    assert_eq!((&head["inventory"], &head["storedInventory"]["objects"]), (&Value::Null, &json!(MEMBERS)));
    let shown = status(&owner, &format!("{}/app", kind.to_lowercase()));
    assert_eq!((&shown["ready"], shown["waves"][0]["members"].as_array().unwrap().len()), (&json!(true), MEMBERS));

    let (writes, blobs) = (owner.member_writes().len(), blob_parts(&owner));
    // A deployer's members all carry the component's version, so no new revision of it is a small change.
    let changed: &[usize] = if sort == Sort::Component { &[0, 7] } else { &[7] };
    if changed.contains(&0) {
        owner.settle(&members(MEMBERS, "2"));
    }
    owner.patch("ConfigMap", &name(7), json!({"data": {"key": "edited"}}));
    owner.await_value(&name(7), "1");
    assert_eq!(blob_parts(&owner), blobs, "small changes go into the head");

    // Without its blob, the owner finds its members by their marks.
    world.kill_operator();
    world.scene_in("default").delete("Secret", &blobs[0]);
    world.start_operator(&[]);
    await_blobs(&owner, 1);
    owner.await_settled();
    assert_eq!(uids(&owner), installed);
    let written = owner.member_writes().split_off(writes);
    assert_eq!(written, Vec::from_iter(changed.iter().map(|number| format!("patch configmaps/{}", name(*number)))));

    owner.settle(&members(2, "2"));
    await_blobs(&owner, 0);
    let head = owner.get(kind, "app")["status"].take();
    assert_eq!((head["inventory"].as_array().unwrap().len(), &head["storedInventory"]), (2, &Value::Null));
    assert_eq!(uids(&owner).intersection(&installed).count(), 2);
    assert_eq!(uids(&owner).len(), 2);
}

#[test]
fn a_large_component_outlives_crashes_and_the_loss_of_its_blob() {
    life_in_the_operator(Sort::Component);
}

#[test]
fn a_large_deployer_outlives_crashes_and_the_loss_of_its_blob() {
    life_in_the_operator(Sort::NamespacedDeployer);
}

#[test]
fn a_large_release_writes_nothing_without_its_head_and_deletes_nothing_without_its_blob() {
    let owner = Owner::new(Sort::Release, Chain::shared("large"));
    refuse_heads(&owner, true);
    owner.want(&members(MEMBERS, "1"));
    owner.await_complaint("no head");
    assert_eq!((uids(&owner).len(), blob_parts(&owner).len()), (0, 1));
    refuse_heads(&owner, false);
    owner.settle(&members(MEMBERS, "1"));
    let (installed, blobs) = (uids(&owner), blob_parts(&owner));
    assert_eq!((installed.len(), blobs.len()), (MEMBERS, 1));

    owner.settle(&members(MEMBERS - 1, "2"));
    assert_eq!(blob_parts(&owner), blobs, "small changes go into the head");
    assert_eq!(status(&owner, "app")["waves"][0]["members"].as_array().unwrap().len(), MEMBERS - 1);

    let mut backup = owner.get("Secret", &blobs[0]);
    owner.delete("Secret", &blobs[0]);
    owner.start_removal();
    owner.await_complaint("is damaged; restore it");
    assert_eq!(uids(&owner).len(), MEMBERS - 1);
    backup["metadata"] = json!({"name": blobs[0], "labels": backup["metadata"]["labels"]});
    owner.apply_object("restore", &backup).unwrap();
    owner.start_removal();
    owner.await_removal();
    assert_eq!((uids(&owner).len(), owner.list("Secret").len()), (0, 0));
}
