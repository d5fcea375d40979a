//! Instances that divide the owners between them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::replica::{Replica, unserved_scene};
use crate::harness::manifests::*;
use crate::harness::*;

fn shards(scene: &Scene) -> [Replica; 2] {
    let start = |selector| Replica::confined_to(scene, &["--leader-elect", "--watch-label-selector", selector]);
    ["shard=a", "shard notin (a)"].map(start).map(Replica::running)
}

fn in_shard(scene: &Scene, shard: &str, name: &str, spec: Value) {
    let component = object("core.cs.sap.com/v1alpha1", "Component", name).with("/metadata/labels/shard", shard);
    scene.apply_object("test", &component.with("/spec", spec)).unwrap();
}

fn written(replica: &Replica, resource: &str) -> BTreeSet<String> {
    replica.writes().into_iter().filter(|write| write.resource == resource).map(|write| write.name).collect()
}

#[test]
fn two_shards_split_a_hundred_owners_and_none_is_handled_twice() {
    let scene = unserved_scene("hundred");
    let replicas = shards(&scene);
    scene.publish("shared", &[config_map("{{ name }}", "1")]);
    let names = |parity| (0..100).filter(move |number| number % 2 == parity).map(|number| format!("app-{number}"));
    for (parity, shard) in ["a", "b"].into_iter().enumerate() {
        names(parity)
            .for_each(|name| in_shard(&scene, shard, &name, json!({"sourceRef": {"blueprint": {"name": "shared"}}})));
    }
    names(0).chain(names(1)).for_each(|name| drop(scene.await_ready(&name)));
    for (parity, replica) in replicas.iter().enumerate() {
        assert_eq!(written(replica, "components"), names(parity).collect());
        assert_eq!(written(replica, "configmaps"), names(parity).collect());
        assert_eq!(replica.metric("tidewright_object_status", &[]), 50.0);
    }
    assert_eq!(scene.list("Lease").len(), 2);
}

#[test]
fn a_dependency_may_be_in_another_shard_and_an_owner_may_move() {
    let scene = unserved_scene("across");
    let [a, b] = shards(&scene);
    let source = |name: &str| json!({"sourceRef": {"blueprint": {"name": name}}});
    scene.publish("db", &[deployment("db", 1).held()]);
    scene.publish("web", &[config_map("web", "1")]);
    in_shard(&scene, "a", "db", source("db"));
    in_shard(&scene, "b", "web", source("web").with("/dependencies", json!([{"name": "db"}])));
    scene.await_state("web", "Pending", "db");
    scene.release_pods();
    scene.await_ready("web");

    scene.patch("Component", "web", json!({"metadata": {"labels": {"shard": "a"}}}));
    eventually("b to let go", || (b.metric("tidewright_member_watches", &[]) == 0.0).then_some(()).ok_or(b.metrics()));
    let before = written(&b, "configmaps");
    scene.upgrade("web", &[config_map("moved", "1")]);
    assert_eq!(written(&b, "configmaps"), before);
    assert_eq!(written(&a, "configmaps"), ["moved", "web"].map(str::to_owned).into());

    scene.delete("Blueprint", "web");
    scene.remove("web");
    scene.await_gone("Blueprint", "web");
}

#[test]
fn an_instance_keeps_to_its_namespace_and_to_the_controllers_that_are_on() {
    let (inside, outside) = (unserved_scene("inside"), unserved_scene("outside"));
    let replica = Replica::confined_to(&inside, &["--enable-ocm-repository=false"]).running();
    outside.start("app", json!({}), &[config_map("a", "1")]);
    let spec = json!({"interval": "1m", "repositorySpec": {}});
    inside
        .apply_object("test", &object("delivery.ocm.software/v1alpha1", "Repository", "off").with("/spec", spec))
        .unwrap();
    inside.component("borrower", json!({"sourceRef": {"blueprint": {"namespace": outside.namespace, "name": "app"}}}));
    inside.await_state("borrower", "Error", "another namespace");
    inside.deliver("app", json!({}), &[config_map("a", "1")]);
    assert!(replica.writes().iter().all(|write| write.namespace == inside.namespace && write.name != "off"));
    assert_eq!(replica.metric("tidewright_object_status", &[]), 2.0);
}

#[test]
fn an_instance_for_one_namespace_follows_only_the_secrets_there() {
    let scene = unserved_scene("own-secrets");
    let replica = Replica::confined_to(&scene, &[]).running();
    scene.put_secret("values", json!({"values": "word: one"}));
    scene.deliver("app", json!({"valuesFrom": [{"name": "values"}]}), &[config_map("a", "{{ .word }}")]);
    scene.put_secret("values", json!({"values": "word: two"}));
    scene.await_key("a", "two");
    let of_secrets: Vec<_> = replica.requests().into_iter().filter(|request| request.resource == "secrets").collect();
    assert!(of_secrets.iter().any(|it| it.watch) && of_secrets.iter().all(|it| it.namespace == scene.namespace));
}
