//! Sets at and past the limits. The commands run under a cap on memory and CPU time.

use serde_json::{Value, json};

use crate::harness::manifests::*;
use crate::harness::*;
use crate::owners::{Sort, for_each};

#[test]
fn a_component_delivers_2500_objects() {
    let scene = World::private(&[]).scene("many");
    let manifests: Vec<_> = (0..2500).map(|number| config_map(&format!("map-{number}"), "1")).collect();
    let component = scene.deliver("app", json!({}), &manifests);
    assert_eq!(component["status"]["inventory"].as_array().unwrap().len(), 2500);
    assert_eq!(scene.member_writes().len(), 2500);
}

#[test]
fn more_than_60000_objects_are_refused_before_the_first_write() {
    let user = User::new("too-many");
    user.want(&Vec::from_iter((0..60_001).map(|number| object("v1", "ConfigMap", &format!("map-{number}")))));
    user.exits(1, "apply app app.yaml").says("60001 objects, and no owner has room for more than 60000");
    assert!(!user.exists("ConfigMap", "map-0"));
}

#[test]
fn past_a_limit_a_revision_is_refused_before_the_first_write() {
    for_each(&[Sort::NamespacedDeployer, Sort::Release], |owner| {
        let late = |manifest: Value| vec![config_map("early", "1"), manifest.set("apply-order", 1)];
        let revisions: [(Vec<Value>, &str); 3] = [
            (late(config_map("big", &"x".repeat((1 << 20) + 1))), "no more than 1024 KiB"),
            (
                late(object("rbac.authorization.k8s.io/v1", "Role", "big").annotated("note", "x".repeat(256 << 10))),
                "no more than 256 KiB",
            ),
            (
                late(
                    object("rbac.authorization.k8s.io/v1", "Role", "big")
                        .with("/rules", json!([{"verbs": ["x".repeat(3 << 20)]}])),
                ),
                if owner.sort == Sort::Release { "no more than 3072 KiB" } else { "exceeds the limit of 2097152" },
            ),
        ];
        for (manifests, refusal) in revisions {
            owner.want(&manifests);
            owner.await_complaint(refusal);
            assert!(!owner.exists("ConfigMap", "early"));
        }
    });
}

#[test]
fn deep_nesting_an_alias_bomb_and_a_flood_of_maps_are_refused() {
    for_each(&[Sort::Component, Sort::NamespacedDeployer, Sort::Release], |owner| {
        let early = config_map("early", "1").with("/metadata/namespace", "$NS");
        let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "));
        let bomb = format!("a0: &a0 {}\n{}", "x".repeat(10_000), (1..30).map(level).collect::<String>());
        let maps = format!("{{\"a\": [{}0]}}", "{},".repeat(420_000));
        for (text, refusal) in
            [(format!("a: {}", "[".repeat(100_000)), "nest"), (bomb, "alias"), (maps, "256 MiB of memory")]
        {
            owner.want_text(&format!("{early}\n---\n{text}"));
            owner.await_complaint(refusal);
            assert!(!owner.exists("ConfigMap", "early"));
        }
    });
}
