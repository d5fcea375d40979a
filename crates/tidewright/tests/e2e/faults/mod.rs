//! Things go wrong on a real control plane.

mod course;
mod import;
mod meeting;
mod outage;
pub mod proxy;
mod registry;
mod restore;
mod rig;
mod rollback;
mod soak;
mod strike;

use serde_json::json;

use self::proxy::Proxy;
use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn unrelated_objects_are_never_sent_to_the_operator_not_even_when_it_lists_again() {
    let world = World::without_operator();
    let (proxy, scene) = (Proxy::before(&world), world.scene("crowded"));
    let secret = |name: String, value: &str| object("v1", "Secret", &name).with("/stringData/key", value);
    world.start_operator(&[]);
    scene.deliver("app", json!({}), &(0..10).map(|number| secret(format!("own-{number}"), "1")).collect::<Vec<_>>());
    let bytes_to_recover = || {
        let_time_pass();
        proxy.state().is_deaf = true;
        scene.delete("Secret", "own-0");
        proxy.expire_watches();
        scene.await_exists("Secret", "own-0");
        let_time_pass();
        std::mem::take(&mut proxy.state().bytes)
    };
    bytes_to_recover();
    let alone = bytes_to_recover();
    for number in 0..300 {
        scene.apply_object("test", &secret(format!("other-{number}"), &"x".repeat(2048))).unwrap();
    }
    let crowded = bytes_to_recover();
    // Even the metadata of the others would be more than twice this.
    assert!(crowded < alone + 50_000, "{alone} bytes alone, and {crowded} among others");
}
