use serde_json::json;

use super::*;
use crate::owners::for_each;
use crate::sources::support::{Server, archive, chart, from_url, hook, template};

#[test]
fn every_kind_of_owner_goes_back_stays_there_and_takes_the_next_change() {
    for_each(&EVERY_SORT, |owner| {
        let (user, name) = (owner.user(), owner.reference());
        owner.settle(&[config_map("a", "1"), config_map("old", "1")]);
        user.exits(1, &format!("rollback {name}")).says("no earlier revision has been ready");
        owner.settle(&[config_map("a", "2"), config_map("new", "1")]);
        user.run(&format!("rollback {name}")).says("- prune    ConfigMap").says("+ create   ConfigMap");
        assert_eq!(
            (value(owner, "a"), owner.exists("ConfigMap", "old"), owner.exists("ConfigMap", "new")),
            (json!("1"), true, false)
        );
        assert_eq!(outcomes(&user, &name), ["1 Succeeded", "2 Succeeded", "3 Succeeded"]);
        user.run(&format!("history {name}")).says("rolled back").says("back to 1");
        if owner.sort != Sort::Release {
            owner.assert_repaired("a", "1");
            user.run(&format!("status {name}")).says("Rolled back: revision 3 goes back from 2 to 1").says("--lift");
            user.run(&format!("rollback {name} --lift"));
            owner.await_value("a", "2");
            owner.await_settled();
            user.run(&format!("rollback {name} --to 1"));
            assert_eq!(value(owner, "a"), "1");
        }
        owner.settle(&[config_map("a", "3")]);
        assert_eq!((value(owner, "a"), owner.exists("ConfigMap", "old")), (json!("3"), false));
        user.run(&format!("status {name} --check")).omits("Rolled back");
    });
}

#[test]
fn a_rollback_by_kubectl_needs_no_source_and_outlasts_a_restart_a_suspension_and_an_annotation() {
    let (world, server) = (World::private(&[]), Server::start());
    let scene = world.scene("held");
    let spec =
        from_url(&server.serve("/app", "1", archive(&[config_map("a", "good")]))).with("/requeueInterval", "300ms");
    scene.component("app", spec.with("/timeout", "10m"));
    scene.await_ready("app");
    let bad = archive(&[config_map("a", "bad")]);
    server.serve("/app", "2", bad.clone());
    scene.await_key("a", "bad");
    scene.await_ready("app");
    server.fail("/app", 500);
    scene.await_state("app", "Error", "500");

    let ask = |value: &str| {
        scene.kubectl(&["annotate", "components.core.cs.sap.com/app", &format!("tidewright.dev/rollback={value}")]);
        scene.await_that("Component", "app", |app| app["metadata"]["annotations"]["tidewright.dev/rollback"].is_null());
    };
    ask("9");
    scene.await_event("RollbackRefused", "the history has no revision 9");
    ask("previous");
    scene.await_key("a", "good");
    world.kill_operator();
    server.serve("/app", "2", bad);
    scene.patch("ConfigMap", "a", json!({"data": {"key": "edited"}}));
    world.start_operator(&[]);
    scene.await_key("a", "good");
    scene.patch("Component", "app", json!({"spec": {"suspend": true}}));
    scene.await_state("app", "Pending", "suspended");
    scene.patch(
        "Component",
        "app",
        json!({"spec": {"suspend": null}, "metadata": {"annotations": {"note": "on call"}}}),
    );
    let held = scene.await_state("app", "Ready", "goes back from 2 to 1");
    assert_eq!((reason(&held), &held["status"]["revision"]), ("RolledBack", &json!(3)));
    assert_eq!(held["status"]["lastAppliedRevision"], held["status"]["history"][0]["sourceRevision"]);
    assert_eq!(scene.member_writes().len(), 4, "{:?}", scene.member_writes());

    scene.patch("Component", "app", json!({"spec": {"values": {"any": "change"}}}));
    scene.await_key("a", "bad");
    assert_eq!(reason(&scene.await_ready("app")), "Ready");
}

#[test]
fn only_the_rollback_hooks_of_the_earlier_revision_run_and_its_generated_values_return() {
    let files = |version: &str| {
        let hooks = ["pre-rollback", "post-rollback", "pre-install,pre-upgrade", "pre-delete"];
        let hooks = hooks.map(|events| hook(config_map(&events.replace(',', "."), version), events).to_string());
        chart(&[&hooks[..], &[template("a", "key: {{ randAlpha 20 }}")]].concat())
    };
    for is_release in [true, false] {
        let user = User::new("rollback-hooks");
        let deliver = |version| {
            if is_release {
                files(version)
                    .as_object()
                    .unwrap()
                    .iter()
                    .for_each(|(name, text)| user.write(&format!("app/{name}"), text.as_str().unwrap()));
                user.run("apply app app");
            } else {
                user.publish_files("app", files(version));
                user.component("app", json!({}));
                user.await_ready("app");
            }
        };
        deliver("1");
        let generated = value(&user, "a");
        deliver("2");
        assert!(value(&user, "a") != generated && !user.exists("ConfigMap", "pre-rollback"));
        user.run("rollback app");
        assert_eq!(value(&user, "a"), generated);
        assert_eq!(
            ["pre-rollback", "post-rollback", "pre-install.pre-upgrade"].map(|name| value(&user, name)),
            ["1", "1", "2"]
        );
        let version =
            |name| user.get("ConfigMap", name)["metadata"]["resourceVersion"].as_str().unwrap().parse::<u64>().unwrap();
        assert!(["pre-rollback", "a", "post-rollback"].map(version).is_sorted());
        deliver("3");
        assert_eq!(["pre-rollback", "pre-install.pre-upgrade"].map(|name| value(&user, name)), ["1", "3"]);
    }
}

#[test]
fn going_back_leaves_claims_and_crds_as_they_are_unless_it_is_told_otherwise() {
    for_each(&[Sort::Release, Sort::Deployer], |owner| {
        let (user, name) = (owner.user(), owner.reference());
        let labelled = |edition: &str| crd().with("/metadata/labels/edition", edition);
        let edition = || owner.get("CustomResourceDefinition", CRD)["metadata"]["labels"]["edition"].take();
        let newer = [labelled("2"), claim("data", "1Gi"), config_map("a", "2")];
        owner.settle(&[labelled("1"), config_map("a", "1")]);
        owner.settle(&newer);
        let data = owner.get("PersistentVolumeClaim", "data");
        user.run(&format!("rollback {name}"))
            .says("< orphan   PersistentVolumeClaim")
            .says("unless data loss is allowed");
        assert_eq!((value(owner, "a"), edition()), (json!("1"), json!("2")));

        owner.settle(&[labelled("1"), claim("data", "1Gi"), config_map("a", "3")]);
        assert_eq!((edition(), uid(&owner.get("PersistentVolumeClaim", "data"))), (json!("1"), uid(&data)));
        owner.settle(&newer);
        user.run(&format!("rollback {name} --to 1 --allow-data-loss"));
        assert!(edition() == "1" && !owner.exists("PersistentVolumeClaim", "data"));
    });
}
