//! What keeps the operator from writing: an operator that it replaces, and CRDs that are not its own.

use serde_json::json;

use super::replica::Replica;
use crate::harness::manifests::*;
use crate::harness::*;

const LEASES: [&str; 2] = ["component-operator.cs.sap.com", "56490b8c.ocm.software"];

fn hold(scene: &Scene, lease: &str, holder: &str, renewed: &str) {
    let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": 3600, "renewTime": renewed});
    scene.apply_object("original", &object("coordination.k8s.io/v1", "Lease", lease).with("/spec", spec)).unwrap();
}

#[test]
fn the_operator_never_runs_beside_an_original_that_holds_its_lease() {
    let world = World::without_operator();
    let (ours, theirs, abandoned) = (world.scene("ours"), world.scene("theirs"), world.scene("abandoned"));
    let now = format!("{:.6}", k8s_openapi::jiff::Timestamp::now());
    hold(&abandoned, LEASES[0], "long-gone", "2020-01-01T00:00:00.000000Z");
    hold(&ours, LEASES[0], "original-0", &now);
    ours.start("app", json!({}), &[config_map("a", "1")]);
    let replica = Replica::start(&world, &["--leader-elect", "--operator-namespace", &ours.namespace]);
    replica.await_readiness(200, "standing by", "original-0 holds the Lease");
    assert_eq!(replica.writes(), []);

    hold(&ours, LEASES[0], "", &now);
    ours.await_ready("app");
    for lease in LEASES {
        assert!(ours.get("Lease", lease)["spec"]["holderIdentity"].as_str().unwrap().starts_with("tidewright_"));
    }

    hold(&theirs, LEASES[1], "original-1", &now);
    replica.await_readiness(200, "standing by", "original-1 holds the Lease");
    ours.delete("ConfigMap", "a");
    let_time_pass();
    assert!(!ours.exists("ConfigMap", "a"));
    hold(&theirs, LEASES[1], "", &now);
    ours.await_exists("ConfigMap", "a");
}

#[test]
fn the_operator_writes_nothing_and_says_why_until_its_own_crds_are_installed() {
    let world = World::empty();
    let (scene, replica) = (world.scene("crds"), Replica::start(&world, &[]));
    replica.await_readiness(503, "", "components.core.cs.sap.com is not installed");
    assert_eq!(replica.probe("/healthz").unwrap().0, 200);

    let install = |keeps_fingerprints: bool| {
        for crd in tidewright_api::crds().into_iter().filter(|crd| crd.spec.group == "core.cs.sap.com") {
            let mut crd = json!(crd);
            let entry =
                "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/inventory/items/properties";
            if let Some(fields) = crd.pointer_mut(entry).filter(|_| !keeps_fingerprints) {
                fields.as_object_mut().unwrap().remove("fingerprint").unwrap();
            }
            scene.apply_object("test", &crd).unwrap();
        }
    };
    let lack = "lacks status.inventory[].fingerprint";
    install(false);
    scene.start("app", json!({}), &[config_map("a", "1")]);
    replica.await_readiness(503, "", lack);
    assert!(replica.log().contains("tidewright crds | kubectl apply"));
    assert_eq!(replica.writes(), []);

    install(true);
    scene.await_ready("app");
    install(false);
    replica.await_readiness(503, "", lack);
    scene.delete("ConfigMap", "a");
    let_time_pass();
    assert!(!scene.exists("ConfigMap", "a"));
}

#[test]
fn one_instance_serves_the_whole_cluster_and_a_tenants_lease_does_not_stop_it() {
    let world = World::without_operator();
    let (first, second, tenant) = (world.scene("a"), world.scene("b"), world.scene("tenant"));
    hold(&tenant, LEASES[0], "tenant", &format!("{:.6}", k8s_openapi::jiff::Timestamp::now()));
    let start = |home: &Scene, scope: &[&str]| {
        let heeded = format!("--replaced-operator-namespaces={},{}", first.namespace, second.namespace);
        Replica::start(&world, &[&["--leader-elect", "--operator-namespace", &home.namespace, &heeded], scope].concat())
    };
    let whole = start(&second, &[]).running();
    for (home, scope) in [(&first, &[][..]), (&second, &["--watch-label-selector=shard=a"])] {
        start(home, scope).await_readiness(200, "standing by", "another instance serves the whole cluster");
    }
    let shard = start(&second, &["--watch-label-selector=!shard"]).standing_by();
    whole.stop();
    let _shard = shard.running();
    tenant.deliver("app", json!({}), &[config_map("a", "1")]);
}
