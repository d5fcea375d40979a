//! Lookups that are repeated within a revision.

use serde_json::json;

use super::for_both;
use crate::harness::manifests::*;
use crate::harness::*;
use crate::sources::support::{chart, hook, template};

fn unless_found(kind: &str, name: &str, manifest: impl ToString) -> String {
    format!(
        r#"{{{{ if not (lookup "v1" "{kind}" .Release.Namespace "{name}") }}}}{}{{{{ end }}}}"#,
        manifest.to_string()
    )
}

#[test]
fn repeating_a_lookup_deletes_nothing_regenerates_nothing_and_runs_no_hook() {
    for_both("repeat", |app| {
        let claim = object("v1", "PersistentVolumeClaim", "data")
            .with("/spec", json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}));
        let peer = r#"{{ dig "data" "key" "alone" (lookup "v1" "ConfigMap" .Release.Namespace "peer") }}"#;
        let migrate = hook(job("migrate"), "pre-install,pre-upgrade").annotated("peer", "PEER").to_string();
        app.deliver(&chart(&[
            unless_found("PersistentVolumeClaim", "data", hook(claim, "pre-install,pre-upgrade")),
            unless_found("ConfigMap", "own", config_map("own", "1")),
            unless_found("ConfigMap", "peer", config_map("stand-in", "1")),
            template("copy", &format!("key: {peer}\nrandom: x{{{{ randAlpha 12 }}}}")),
            migrate.replace("PEER", peer),
        ]));
        let members =
            [("PersistentVolumeClaim", "data"), ("ConfigMap", "own"), ("ConfigMap", "stand-in"), ("Job", "migrate")];
        let state = || {
            (members.map(|(kind, name)| app.uid_of(kind, name)), app.get("ConfigMap", "copy")["data"]["random"].take())
        };
        let before = state();
        app.again();
        assert_eq!(state(), before);
        app.apply(&config_map("peer", "found").to_string());
        app.again();
        app.await_key("copy", "found");
        app.again();
        assert_eq!(state(), before);
    });
}

#[test]
fn a_chart_that_asks_whether_an_object_is_its_releases_keeps_it() {
    for_both("whose", |app| {
        let whose = r#"(dig "metadata" "annotations" "meta.helm.sh/release-name" "nobody" $it)"#;
        let guarded = |name: &str| {
            let ask = format!(r#"{{{{ $it := lookup "v1" "ConfigMap" .Release.Namespace "{name}" }}}}"#);
            format!(
                "{ask}{{{{ if or (not $it) (eq .Release.Name {whose}) }}}}{}{{{{ end }}}}",
                config_map(name, "chart")
            )
        };
        app.apply(&config_map("theirs", "theirs").to_string());
        let version = |value| chart(&[guarded("own"), guarded("theirs"), config_map("main", value).to_string()]);
        app.deliver(&version("1"));
        let before = app.get("ConfigMap", "own");
        app.deliver(&version("2"));
        assert_eq!(app.get("ConfigMap", "own"), before);
        assert_eq!(app.get("ConfigMap", "theirs")["data"]["key"], "theirs");
    });
}

#[test]
fn any_annotation_on_a_component_repeats_its_lookups_and_keeps_random_values() {
    let scene = Scene::shared("annotated");
    scene.apply(&config_map("original", "1").to_string());
    let copy = r#"key: "{{ (lookup "v1" "ConfigMap" namespace "original").data.key }}""#;
    scene.deliver("app", json!({}), &[template("copy", &format!("{copy}\nrandom: x{{{{ randAlpha 12 }}}}"))]);
    let first = scene.await_key("copy", "1")["data"].take();
    scene.apply(&config_map("original", "2").to_string());
    scene.annotate_component("app", "example.com/touched", "now");
    assert_eq!(scene.await_key("copy", "2")["data"], first.with("/key", "2"));
}
