//! The operator's own Pods.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{Node, container, name, process_of};
use crate::harness::manifests::*;
use crate::harness::*;
use crate::sources::support::{IDENTITY, encrypted};

#[test]
#[ignore = "make test-node"]
fn the_operator_is_not_root_nor_in_its_group_and_runs_sops_confined() {
    let node = Node::shared();
    let leader = node.leader();
    let status = std::fs::read_to_string(process_of(&leader).1.join("status")).unwrap();
    let ids = status.lines().filter(|line| ["Uid:", "Gid:", "Groups:"].iter().any(|name| line.starts_with(name)));
    let ids: Vec<_> = ids.flat_map(|line| line.split_whitespace().skip(1)).collect();
    assert!(ids.len() >= 8 && ids.iter().all(|id| *id == "65532"), "{ids:?}");

    let scene = node.world.scene("sops");
    scene.put_secret("keys", json!({"age.agekey": IDENTITY}));
    let decryption = json!({"decryption": {"provider": "sops", "secretRef": {"name": "keys"}}});
    scene.deliver("app", decryption, &[encrypted(&config_map("a", "plain").to_string())]);
    scene.await_key("a", "plain");
    let log = node.system().kubectl(&["logs", name(&leader)]);
    assert!(log.contains("of 1024 MiB of memory"), "{log}");
    println!("{}", log.lines().find(|line| line.contains("Landlock confines")).unwrap());
}

#[test]
#[ignore = "make test-node"]
fn the_webhook_answers_behind_its_service_throughout_a_rolling_upgrade() {
    let node = Node::alone();
    let (scene, is_over) = (node.world.scene("rolling"), AtomicBool::new(false));
    scene.deliver("app", json!({}), &[config_map("a", "1")]);
    let mistaken = json!({"sourceRef": {"blueprint": {"name": "app"}}, "dependencies": [{"name": "mistaken"}]});
    let mistaken = object("core.cs.sap.com/v1alpha1", "Component", "mistaken").with("/spec", mistaken);
    let verdicts = std::thread::scope(|scope| {
        let asking = scope.spawn(|| {
            let ask = || {
                std::thread::sleep(std::time::Duration::from_millis(50));
                scene.apply_object("test", &mistaken).unwrap_err().message
            };
            std::iter::from_fn(|| (!is_over.load(Ordering::Relaxed)).then(ask)).collect::<Vec<_>>()
        });
        let rolled = scope.spawn(|| node.roll_out("second")).join();
        is_over.store(true, Ordering::Relaxed);
        rolled.and(asking.join()).unwrap()
    });
    let failed: Vec<_> = verdicts.iter().filter(|verdict| !verdict.contains("denied the request")).collect();
    assert!(verdicts.len() > 10 && failed.is_empty(), "of {}: {failed:?}", verdicts.len());
    println!("{} reviews during the upgrade, all answered", verdicts.len());
    scene.upgrade("app", &[config_map("a", "2")]);
}

#[test]
#[ignore = "make test-node"]
fn a_delivery_is_finished_after_its_leader_is_killed_in_mid_wave() {
    let node = Node::alone();
    let (scene, leader) = (node.world.scene("killed"), node.leader());
    let gate = json!([{"configMapRef": {"name": "gate"}}]);
    let members = [
        job("migrate").with("/spec/template/spec/containers/0/command", json!(["true"])).set("apply-order", -1),
        deployment("db", 1).with("/spec/template/spec/containers/0/envFrom", gate),
        config_map("late", "1").set("apply-order", 1),
    ];
    scene.start("app", json!({}), &members);
    scene.await_state("app", "Processing", "Deployment $NS/db");
    let before = [scene.get("Job", "migrate"), scene.get("Deployment", "db")];
    let kill = format!("kill -KILL {}", process_of(&leader).0);
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    scene.apply(&config_map("gate", "open").to_string());
    assert_eq!(scene.await_ready("app")["status"]["revision"], 1);
    let after = [scene.get("Job", "migrate"), scene.get("Deployment", "db")];
    assert_eq!(after.each_ref().map(uid), before.each_ref().map(uid));
    node.system().await_that("Pod", name(&leader), |pod| {
        container(pod)["lastState"]["terminated"]["exitCode"] == 137 && container(pod)["ready"] == true
    });
}
