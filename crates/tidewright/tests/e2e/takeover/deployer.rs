//! `deployer-state.json` holds the Deployer of `chain.yaml` and the members that the OCM controller made of
//! `deployed.yaml`. Its `status.deployed` names only one of the six.

use serde_json::{Value, json};
use tidewright_ocm::NewComponent;

use crate::harness::*;
use crate::ocm::support::*;

const DEPLOYED: &str = include_str!("deployed.yaml");
const MEMBERS: [(&str, &str); 6] = [
    ("ConfigMap", "extra"),
    ("ConfigMap", "settings"),
    ("Service", "database"),
    ("StatefulSet", "database"),
    ("Job", "seed"),
    ("ClusterRole", "takeover"),
];

fn release(chain: &Chain, version: &str, manifests: &str) {
    chain.push(&NewComponent::new(NAME, version, "acme").with_blob(
        "manifests",
        "application/yaml",
        manifests.to_owned(),
    ));
}

fn replay(chain: &Chain) {
    release(chain, "1.0.0", DEPLOYED);
    chain.apply("{apiVersion: v1, kind: Namespace, metadata: {name: takeover}}");
    chain.apply(&include_str!("chain.yaml").replace("registry.example/takeover", &chain.url()));
    let recorded = include_str!("deployer-state.json")
        .replace("$DEPLOYER_UID", uid(&chain.get(CLUSTER_DEPLOYER, "takeover")))
        .replace("$RESOURCE_UID", uid(&chain.get(RESOURCE, "app")));
    let mut recorded = serde_json::from_str::<Vec<Value>>(&recorded).unwrap().into_iter();
    let deployer = recorded.next().unwrap();
    chain.patch(CLUSTER_DEPLOYER, "takeover", json!({"metadata": deployer["metadata"]}));
    chain.patch(CLUSTER_DEPLOYER, "takeover/status", json!({"status": deployer["status"]}));
    recorded.for_each(|member| super::lay_member(chain, member));
    chain.await_that("Job", "seed", |job| job["status"]["completionTime"].is_string());
}

#[test]
fn taking_over_finds_every_member_and_writes_none_and_repair_and_pruning_work_afterwards() {
    let chain = Chain::new(World::without_operator().scene_in("takeover"));
    replay(&chain);
    let uids = || MEMBERS.map(|(kind, name)| chain.find(kind, name).map(|object| uid(&object).to_owned()));
    let mut expected = uids();
    // The second start finds what the first has recorded.
    for _ in 0..2 {
        chain.world.start_operator(&[]);
        chain.await_that(CLUSTER_DEPLOYER, "takeover", |deployer| {
            deployer["status"]["inventory"].as_array().map(Vec::len) == Some(6) && reason(deployer) == "Succeeded"
        });
        let_time_pass();
        assert_eq!((chain.member_writes(), uids()), (vec![], expected.clone()));
    }
    chain.assert_repaired("settings", "1");

    let without_extra: Vec<_> = DEPLOYED.split("---\n").filter(|it| !it.contains("name: extra")).collect();
    release(&chain, "1.1.0", &without_extra.join("---\n"));
    chain.patch(COMPONENT, "app", json!({"spec": {"semver": "1.1.0"}}));
    chain.await_verdict(CLUSTER_DEPLOYER, "Succeeded", "app:1.1.0");
    expected[0] = None;
    assert_eq!(uids(), expected);
}
