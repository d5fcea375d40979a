//! `component-state.json` holds the members and statuses that the original operator made of `components.yaml`, after
//! an install and one upgrade of the chart.

use serde_json::{Value, json};
use tidewright_engine::Marks;

use crate::harness::manifests::*;
use crate::harness::*;

const MEMBERS: [(&str, &str); 7] = [
    ("Secret", "database"),
    ("StatefulSet", "database"),
    ("ConfigMap", "settings"),
    ("ConfigMap", "extra"),
    ("Job", "smoke"),
    ("Deployment", "api"),
    ("ConfigMap", "recreated"),
];

/// Lays the recorded state into this cluster, whose ID is part of the owners' marks.
fn replay(scene: &Scene) -> Vec<Value> {
    scene.apply("{apiVersion: v1, kind: Namespace, metadata: {name: takeover}}");
    scene.apply(include_str!("components.yaml"));
    let cluster_id = uid(&scene.get("Namespace", "kube-system")).to_owned();
    let recorded: Vec<Value> = serde_json::from_str(include_str!("component-state.json")).unwrap();
    for mut object in recorded.clone() {
        let (kind, name) =
            (object["kind"].as_str().unwrap().to_owned(), object["metadata"]["name"].as_str().unwrap().to_owned());
        let metadata = &mut object["metadata"];
        if kind == "Component" {
            let patch =
                json!({"metadata": {"finalizers": metadata["finalizers"], "annotations": metadata["annotations"]}});
            scene.patch(&kind, &name, patch);
            scene.patch(&kind, &format!("{name}/status"), json!({"status": object["status"]}));
            continue;
        }
        let (_, owner) = metadata["annotations"][OWNER_LABEL].as_str().unwrap().split_once('/').unwrap();
        let marks = Marks::owner_id(format!("{cluster_id}/{owner}"));
        (metadata["labels"][OWNER_LABEL], metadata["annotations"][OWNER_LABEL]) = (json!(marks.id), json!(marks.name));
        super::lay_member(scene, object);
    }
    scene.await_that("StatefulSet", "database", |database| database["status"]["readyReplicas"] == 2);
    scene.await_that("Job", "smoke", |job| job["status"]["completionTime"].is_string());
    recorded
}

#[test]
fn taking_over_writes_no_member_and_repair_upgrade_and_pruning_work_afterwards() {
    let world = World::without_operator();
    let scene = world.scene_in("takeover");
    let recorded = replay(&scene);
    let uids = || MEMBERS.map(|(kind, name)| scene.find(kind, name).map(|object| uid(&object).to_owned()));
    let before = uids();
    // The second start finds what the first has recorded.
    for _ in 0..2 {
        world.start_operator(&[]);
        for theirs in recorded.iter().filter(|object| object["kind"] == "Component") {
            let name = theirs["metadata"]["name"].as_str().unwrap();
            scene.await_state(name, "Ready", "objects are ready");
            let ours = scene.get("Component", name);
            for field in ["revision", "processingDigest", "lastAppliedDigest"] {
                assert_eq!(ours["status"][field], theirs["status"][field], "{name}: {field}");
            }
            let digests = |component: &Value| {
                let entries = component["status"]["inventory"].as_array().unwrap().iter();
                entries
                    .map(|entry| format!("{} {} {}", entry["name"], entry["phase"], entry["digest"]))
                    .collect::<std::collections::BTreeSet<_>>()
            };
            assert_eq!(digests(&ours), digests(theirs));
        }
        let_time_pass();
        assert_eq!((scene.member_writes(), uids()), (vec![], before.clone()));
    }

    scene.patch("ConfigMap", "recreated", json!({"data": {"key": "edited"}}));
    scene.await_that("ConfigMap", "recreated", |object| object["data"]["key"] == "1");
    let marker = scene.get("Secret", "database")["data"].clone();
    scene.patch("Component", "chart", json!({"spec": {"values": {"extra": false, "replicas": 1}}}));
    assert_eq!(scene.await_ready("chart")["status"]["revision"], 3);
    let kept: Vec<_> = uids().iter().zip(&before).map(|(after, before)| after == before).collect();
    assert_eq!(
        kept,
        [true, true, true, false, false, true, true],
        "only the dropped object and the upgrade hook change"
    );
    assert_eq!(scene.get("Secret", "database")["data"], marker);
    assert_eq!(
        scene.get("StatefulSet", "database")["status"]["currentRevision"],
        scene.get("StatefulSet", "database")["status"]["updateRevision"]
    );
    let writes = scene.member_writes();
    assert!(
        writes.contains(&"delete jobs/migrate".to_owned()) && !writes.iter().any(|write| write.ends_with("/seed")),
        "{writes:?}"
    );
}
