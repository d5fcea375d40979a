//! How many requests the operator makes, counted at the API server.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

/// All requests that `work` causes, watches and events included.
fn cost(world: &World, work: impl FnOnce()) -> Vec<String> {
    let before = world.requests().len();
    work();
    let_time_pass();
    world.requests()[before..].iter().map(|request| format!("{} {}", request.verb, request.uri)).collect()
}

#[track_caller]
fn assert_at_most(limit: usize, requests: &[String]) {
    assert!(requests.len() <= limit, "{} requests, over the budget of {limit}: {requests:#?}", requests.len());
}

#[test]
fn installs_changes_and_repairs_keep_to_their_budgets_and_a_settled_owner_costs_nothing() {
    let world = World::private(&[]);
    let (one, mixed, many) = (world.scene("one"), world.scene("mixed"), world.scene("many"));
    let_time_pass();
    let spec = json!({"requeueInterval": "200ms"});
    assert_at_most(2 + 10, &cost(&world, || drop(one.deliver("app", spec.clone(), &[config_map("a", "1")]))));

    let kinds = |n: i32| {
        let name = format!("m{n}");
        let all = [config_map(&name, "1"), object("v1", "ServiceAccount", &name), service(&name), deployment(&name, 0)];
        all.map(|manifest| manifest.set("apply-order", n % 3))
    };
    let manifests: Vec<_> = (0..6).flat_map(kinds).collect();
    assert_at_most(2 * 24 + 10, &cost(&world, || drop(mixed.deliver("app", spec.clone(), &manifests))));

    let mut manifests: Vec<_> = (0..300).map(|n| config_map(&format!("m{n}"), "1")).collect();
    assert_at_most(300 + 10, &cost(&world, || drop(many.deliver("app", spec.clone(), &manifests))));
    manifests[7] = config_map("m7", "2");
    assert_at_most(10, &cost(&world, || drop(many.upgrade("app", &manifests))));
    let repair = cost(&world, || {
        many.patch("ConfigMap", "m9", json!({"data": {"key": "edited"}}));
        many.await_that("ConfigMap", "m9", |object| object["data"]["key"] == "1");
    });
    assert_at_most(5, &repair);

    assert_at_most(0, &cost(&world, let_time_pass));
    let watches = world.requests().iter().filter(|request| request.watch && request.resource == "configmaps").count();
    assert_eq!(watches, 1);
}

#[test]
fn a_reapply_of_what_the_server_normalises_is_only_dry_runs() {
    let scene = Scene::shared("normalised");
    let container = json!({"name": "main", "image": "db:1", "env": [{"name": "A", "value": ""}], "resources": {"limits": {"cpu": "2000m", "memory": "2048Mi"}}});
    let claim = json!({"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let database = deployment("db", 0)
        .with("/kind", "StatefulSet")
        .with("/spec/template/spec", json!({"hostNetwork": false, "tolerations": [], "containers": [container]}))
        .with("/spec/volumeClaimTemplates", json!([claim]));
    let component =
        scene.deliver("app", json!({"reapplyInterval": "1s"}), &[database, config_map("a", "1"), service("web")]);
    scene.await_event("Ready", "");
    let settled = scene.requests().len();
    // Other tests may make the shared watch lag, and a member that it has not shown yet is read.
    let checks = eventually("two rounds of checks without a read", || {
        let checks = scene.requests().split_off(settled);
        let in_a_row = checks.iter().rev().take_while(|request| request.dry_run).count();
        if in_a_row >= 6 { Ok(checks) } else { Err(format!("{checks:#?}")) }
    });
    assert!(checks.iter().all(|request| request.dry_run || request.verb == "get"), "{checks:#?}");
    assert_eq!(scene.get("Component", "app")["metadata"]["resourceVersion"], component["metadata"]["resourceVersion"]);
}

#[test]
fn a_fleet_keeps_to_a_budget_for_each_owner() {
    const OWNERS: usize = 40;
    let world = World::private(&[]);
    let scene = world.scene("fleet");
    let publish = |value| {
        let members = [config_map("${name}", value), object("v1", "ServiceAccount", "${name}").annotated("v", value)];
        scene.publish("app", &members);
    };
    let names: Vec<_> = (0..OWNERS).map(|n| format!("app-{n}")).collect();
    let await_revision = |revision: i32| {
        for name in &names {
            scene.await_that("Component", name, |it| {
                it["status"]["state"] == "Ready" && it["status"]["revision"] == revision
            });
        }
    };
    // Progress is written only if the machine is slow, so writes of the status are left out.
    let cost = |work: &dyn Fn()| Vec::from_iter(cost(&world, work).into_iter().filter(|it| !it.contains("/status?")));
    publish("1");
    let install = cost(&|| {
        for name in &names {
            let source = json!({"blueprint": {"name": "app"}});
            scene.component(name, json!({"sourceRef": source, "postBuild": {"substitute": {"name": name}}}));
        }
        await_revision(1);
    });
    // The finalizer, a look and a write for each member, the history and an event. The rest is for the Blueprint and the watches.
    assert_at_most(OWNERS * 7 + 30, &install);
    let upgrade = cost(&|| {
        publish("2");
        await_revision(2);
    });
    assert_at_most(OWNERS * 4 + 30, &upgrade);
    let deletion = cost(&|| {
        names.iter().for_each(|name| scene.delete("Component", name));
        names.iter().for_each(|name| scene.await_gone("Component", name));
    });
    // A look at the owner, its members and the finalizer.
    assert_at_most(OWNERS * 4 + 2, &deletion);
}
