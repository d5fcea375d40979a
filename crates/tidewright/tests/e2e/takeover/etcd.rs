//! etcd is restored from a snapshot while the operator runs on.

use serde_json::{Value, json};

use crate::harness::manifests::*;
use crate::harness::*;
use crate::sources::support::template;

fn revision(world: &World) -> u64 {
    let reply: Value = serde_json::from_str(&world.etcdctl(&["get", "none", "-w", "json"], "")).unwrap();
    reply["header"]["revision"].as_u64().unwrap()
}

#[test]
fn the_operator_follows_a_restored_etcd_whether_its_revision_went_back_or_was_raised() {
    let world = World::private(&[]);
    for is_raised in [false, true] {
        let scene = world.scene("restored");
        let publish = |manifest: &str, names: &[&str]| {
            let data = format!("key: '{manifest} {{{{ .secret }}}} {{{{ .spec }}}}'");
            scene.publish("app", &names.iter().map(|name| template(name, &data)).collect::<Vec<_>>());
        };
        let edit = |value: &str, names: &[&str]| {
            scene.put_secret("values", json!({"values": format!("secret: {value}")}));
            publish(value, names);
            scene.component("app", json!({"valuesFrom": [{"name": "values"}], "values": {"spec": value}}));
            scene.await_key("a", &format!("{value} {value} {value}"));
            scene.await_ready("app");
        };
        edit("saved", &["a", "b"]);
        let saved = scene.get("ConfigMap", "b");
        let snapshot = world.sandbox.dir().join("snapshot");
        world.etcdctl(&["snapshot", "save", snapshot.to_str().unwrap()], "");
        // So that what happens after the restore does not catch up by itself.
        for count in 0..if is_raised { 0 } else { 500 } {
            scene.apply(&config_map("busy", &count.to_string()).to_string());
        }
        edit("undone", &["a"]);
        let reached = revision(&world);
        let raise = || {
            if is_raised {
                (revision(&world)..reached + 20).for_each(|_| drop(world.etcdctl(&["put", "/raised", "1"], "")));
                world.etcdctl(&["compact", &revision(&world).to_string()], "");
            }
        };
        block_on(world.sandbox.restore_etcd(&snapshot, raise)).unwrap();

        scene.patch("ConfigMap", "a", json!({"data": {"key": "edited"}}));
        scene.await_key("a", "saved saved saved");
        edit("later", &["a", "b"]);
        let kept = scene.await_key("b", "later later later");
        assert_eq!(uid(&kept), uid(&saved), "raised: {is_raised}\n{}", world.operator_log());
    }
}
