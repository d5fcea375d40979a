//! Renders that cannot be repeated.

use serde_json::json;

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

const PASSWORDS: &str = r#"{{- $old := lookup "v1" "ConfigMap" .Release.Namespace "passwords" }}
{{- $peer := lookup "v1" "ConfigMap" .Release.Namespace "peer" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: passwords
data:
  guarded: {{ dig "data" "guarded" (randAlphaNum 20) $old | quote }}
  unguarded: {{ randAlphaNum 20 | quote }}
  key: {{ dig "data" "key" "alone" $peer | quote }}
"#;

#[test]
fn a_lookup_is_followed_without_changing_a_random_value_or_the_revision() {
    let scene = Scene::shared("lookup");
    scene.publish_files("app", chart(&[PASSWORDS]));
    scene.component("app", json!({"requeueInterval": "500ms", "timeout": "10m"}));
    let component = scene.await_ready("app");
    let first = scene.await_key("passwords", "alone")["data"].take();
    scene.apply(&config_map("peer", "found").to_string());
    assert_eq!(scene.await_key("passwords", "found")["data"], first.with("/key", "found"));
    assert_eq!(scene.await_ready("app")["status"]["revision"], 1);
    eventually("the first render to go", || {
        (scene.stored_parts(&component).len() == 1).then_some(()).ok_or(String::new())
    });
    scene.remove("app");
    assert_eq!(scene.stored_parts(&component).len(), 0);
}

#[test]
fn only_what_cannot_be_repeated_is_stored_and_a_large_render_is_split() {
    let scene = Scene::shared("split");
    let plain = scene.deliver("plain", json!({}), &[template("plain", "key: '{{ name }}'")]);
    assert_eq!(scene.stored_parts(&plain).len(), 0);
    let large = |name| template(name, "key: '{{ randBytes 500000 }}'");
    let component = scene.deliver("app", json!({}), &[large("a"), large("b")]);
    assert_eq!(scene.stored_parts(&component).len(), 2);
    let cluster = &scene.world.cluster;
    let preview = block_on(tidewright_operator::preview(
        cluster,
        &serde_json::from_value(component).unwrap(),
        &Default::default(),
    ));
    assert!(preview.unwrap().desired.members[0].body()["data"] == scene.get("ConfigMap", "a")["data"]);
}

#[test]
fn a_restart_keeps_passwords_repairs_without_the_source_and_runs_delete_hooks_once() {
    let (world, server) = (World::private(&[]), Server::start());
    let scene = world.scene("restart");
    let files = chart(&[
        PASSWORDS.to_owned(),
        hook(job("drain").held(), "pre-delete").to_string(),
        hook(job("sweep"), "post-delete").to_string(),
    ]);
    scene.component("app", from_url(&server.serve("/app", "v1", pack_files(&files))));
    let component = scene.await_ready("app");
    let stray = scene.deliver("stray", json!({}), &[template("stray", "key: x{{ randAlpha 9 }}")]);
    let passwords = scene.get("ConfigMap", "passwords")["data"].take();
    let restart_and_repair = || {
        world.kill_operator();
        scene.delete("ConfigMap", "passwords");
        world.start_operator(&[]);
        assert_eq!(scene.await_exists("ConfigMap", "passwords")["data"], passwords);
    };
    restart_and_repair();
    assert_eq!((server.count("GET"), &scene.await_ready("app")["status"]["revision"]), (1, &json!(1)));

    world.kill_operator();
    scene.set_finalizers("Component", "stray", &[]);
    scene.remove("stray");
    server.fail("/app", 404);
    restart_and_repair();
    scene.await_state("app", "Error", "answered 404");
    eventually("the stray render to go", || scene.stored_parts(&stray).is_empty().then_some(()).ok_or(String::new()));

    world.kill_operator();
    scene.delete("Component", "app");
    world.start_operator(&[]);
    scene.await_state("app", "Deleting", "Job $NS/drain");
    world.start_operator(&[]);
    assert!(scene.exists("ConfigMap", "passwords"));
    scene.release_pods();
    scene.await_gone("Component", "app");
    let created = scene.requests().into_iter().filter(|request| request.resource == "jobs" && request.code == 201);
    assert_eq!(created.map(|request| request.name).collect::<Vec<_>>(), ["drain", "sweep"]);
    assert_eq!(scene.stored_parts(&component).len(), 0);
}

#[test]
fn an_annotation_or_a_suspension_keeps_a_charts_password_and_runs_no_hook() {
    let scene = Scene::shared("incidental");
    let upgrade = hook(job("migrate"), "pre-upgrade").to_string();
    scene.publish_files("app", chart(&[template("a", "key: {{ randAlpha 12 }}"), upgrade]));
    scene.component("app", json!({}));
    scene.await_ready("app");
    let rerender = |value: &str, revision: i64| {
        scene.annotate_component("app", "tidewright.dev/rerender", value);
        scene.await_that("Component", "app", |it| {
            it["status"]["revision"] == revision && it["status"]["state"] == "Ready"
        });
        scene.get("ConfigMap", "a")["data"]["key"].clone()
    };
    let (password, writes) = (rerender("1", 2), scene.member_writes());

    scene.annotate_component("app", "example.com/team", "shop");
    scene.component("app", json!({"suspend": true}));
    scene.await_state("app", "Pending", "suspended");
    scene.component("app", json!({}));
    assert_eq!(scene.await_ready("app")["status"]["revision"], 2);
    assert_eq!(scene.member_writes(), writes);
    assert_ne!(rerender("2", 3), password);
    assert!(scene.member_writes()[writes.len()..].contains(&"create jobs/migrate".to_owned()));
}

#[test]
fn a_chart_that_finds_its_own_secret_is_not_rendered_again_for_that() {
    let scene = Scene::shared("own-secret");
    let seen = template("a", r#"key: seen-{{ len (lookup "v1" "Secret" .Release.Namespace "own") | min 1 }}"#);
    scene.publish_files("app", chart(&[object("v1", "Secret", "own").to_string(), seen]));
    scene.component("app", json!({}));
    scene.await_ready("app");
    scene.reconcile_now("app");
    assert_eq!(scene.get("ConfigMap", "a")["data"]["key"], "seen-0");
}

#[test]
fn a_pinned_component_is_repaired_after_a_restart_and_a_lost_render_skips_no_hook_in_silence() {
    let world = World::private(&[]);
    let scene = world.scene("pinned");
    let component = scene.deliver("app", json!({"revision": "generation:1"}), &[config_map("a", "1")]);
    scene.publish("app", &[config_map("a", "2")]);
    scene.await_state("app", "Pending", "spec.revision asks for generation:1");
    world.start_operator(&[]);
    scene.delete("ConfigMap", "a");
    scene.await_key("a", "1");

    world.kill_operator();
    for part in scene.stored_parts(&component) {
        world.scene_in("default").delete("Secret", part["metadata"]["name"].as_str().unwrap());
    }
    scene.delete("Component", "app");
    world.start_operator(&[]);
    scene.await_state("app", "Error", "the stored render is lost");
    scene.annotate_component("app", "tidewright.dev/skip-delete-hooks", "true");
    scene.await_gone("Component", "app");
}
