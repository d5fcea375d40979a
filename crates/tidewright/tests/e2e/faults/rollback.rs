//! The operator is killed before each write of a rollback.

use serde_json::json;

use super::course::snapshot;
use super::proxy::Proxy;
use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn a_rollback_ends_the_same_after_a_kill_at_any_of_its_writes() {
    let world = World::without_operator();
    let proxy = Proxy::before(&world);
    world.start_operator(&[]);
    let revision = |value: &str| {
        let (first, recreated) = (config_map("first", value).set("apply-order", -1), config_map("recreated", value));
        [first, recreated.set("update-policy", "recreate"), config_map(&format!("only-{value}"), "1")]
    };
    let run = |writes: Option<usize>| {
        let scene = world.scene("back");
        scene.deliver("app", json!({}), &revision("good"));
        scene.upgrade("app", &revision("bad"));
        proxy.state().writes_left = writes;
        scene.annotate_component("app", "tidewright.dev/rollback", "previous");
        let is_done = || {
            let app = scene.get("Component", "app");
            reason(&app) == "RolledBack" && app["status"]["rollbackRequest"].is_null()
        };
        eventually("the moment to strike", || {
            (proxy.state().is_holding || is_done()).then_some(()).ok_or(String::new())
        });
        let is_struck = proxy.state().is_holding;
        if is_struck {
            world.kill_operator();
        }
        *proxy.state() = Default::default();
        if is_struck {
            world.start_operator(&[]);
        }
        eventually("the rollback", || {
            is_done().then_some(()).ok_or(scene.get("Component", "app")["status"].to_string())
        });
        let (objects, app) = (snapshot(&scene), scene.get("Component", "app"));
        scene.patch("Component", "app", json!({"spec": {"suspend": true}}));
        scene.await_state("app", "Pending", "suspended");
        (is_struck, (objects, app["status"]["revision"].clone(), app["status"]["rollback"]["to"].clone()))
    };
    let (_, undisturbed) = run(None);
    assert!(undisturbed.0.concat().contains("only-good") && !undisturbed.0.concat().contains("bad"), "{undisturbed:?}");
    let is_struck = |writes: &usize| {
        let (is_struck, end) = run(Some(*writes));
        assert_eq!(end, undisturbed, "killed after {writes} writes");
        is_struck
    };
    let kills = (0..).take_while(is_struck).count();
    println!("{kills} kills");
    assert!(kills >= 8, "{kills}");
}
