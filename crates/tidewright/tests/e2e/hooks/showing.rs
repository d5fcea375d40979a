//! Plans of hooks, a chart's notes, and its tests.

use serde_json::{Value, json};

use super::{App, for_both};
use crate::harness::manifests::*;
use crate::harness::*;
use crate::sources::support::{chart, hook};

const POLICY: &str = "helm.sh/hook-delete-policy";

fn release(name: &str) -> App {
    App { user: User::new(name), is_component: false }
}

#[test]
fn a_hook_takes_one_line_of_a_plan_unless_its_manifest_changed() {
    let app = release("hook-plan");
    let version = |value: &str, image: &str| {
        let events = "pre-install,post-install,pre-upgrade,post-upgrade";
        let changing = job("changing").with("/spec/template/spec/containers/0/image", image);
        chart(&[
            hook(job("purged"), events).annotated(POLICY, "hook-succeeded"),
            hook(object("v1", "ServiceAccount", "lasting"), events),
            hook(changing, "pre-install,pre-upgrade"),
            hook(job("seed"), "post-install"),
            config_map("main", value),
        ])
    };
    app.deliver(&version("1", "app:1"));
    app.user.run("diff app app");
    app.offer(&version("2", "app:1"));
    let plan = app.user.exits(1, "diff app app").omits("seed").omits("helm.sh/hook").omits("image");
    assert_eq!(plan.out.matches("is a hook that runs with an unchanged manifest").count(), 3, "{}", plan.out);
    app.offer(&version("2", "app:2"));
    app.user.exits(1, "diff app app").says("image: app:2").omits("hook-succeeded");
}

#[test]
fn a_plan_shows_each_turn_of_a_hook_in_its_own_wave() {
    let app = release("hook-turns");
    let version = |value: &str| {
        let around = |manifest| hook(manifest, "pre-install,post-install,pre-upgrade,post-upgrade");
        chart(&[
            around(object("v1", "ServiceAccount", "purged")).annotated(POLICY, "hook-succeeded"),
            around(config_map("lasting", "1")),
            hook(job("before"), "pre-install,pre-upgrade"),
            config_map("main", value),
        ])
    };
    for value in ["1", "2"] {
        app.offer(&version(value));
        let plan = app.user.exits(1, "diff app app").out;
        let headings_and_names = plan
            .lines()
            .filter(|line| !line.starts_with("    "))
            .filter_map(|line| line.strip_prefix("wave ").or_else(|| line.split_once('/')?.1.split(' ').next()));
        let expected = ["-101", "purged", "lasting", "before", "0", "main", "101", "purged", "lasting"];
        assert_eq!(headings_and_names.collect::<Vec<_>>(), expected, "{plan}");
        assert_eq!(plan.matches("± recreate").count(), if value == "1" { 0 } else { 3 }, "{plan}");
        app.deliver(&version(value));
    }
}

#[test]
fn notes_follow_every_successful_apply_without_secret_values_or_control_codes() {
    let app = release("notes");
    let secret = object("v1", "Secret", "login").with("/stringData/password", "{{ .Values.password }}");
    let notes = "Log in to {{ .Release.Name }}\n\twith {{ .Values.password }}{{ printf \"%c\" 27 }}[2J\n";
    app.offer(&chart(&[secret]).with("/templates~1NOTES.txt", notes));
    let apply = |flags: &str| app.user.run(&format!("apply app app --set password=CANARY {flags}")).omits("CANARY");
    assert!(apply("").out.ends_with("\n\nNOTES:\nLog in to app\n    with ***\\u{1b}[2J\n"));
    assert_eq!(apply("-o json").json()["notes"], "Log in to app\n\twith ***\u{1b}[2J\n");
}

#[test]
fn tests_run_anew_each_time_change_no_member_and_go_with_their_owner() {
    for_both("tests", |app| {
        let version = |check: Value| {
            chart(&[
                config_map("main", "1"),
                hook(config_map("script", "1"), "test").annotated(POLICY, "hook-succeeded"),
                hook(config_map("shared", "1"), "pre-install,test"),
                hook(job("smoke"), "post-install,test"),
                hook(check, "test"),
            ])
        };
        app.deliver(&version(job("check")));
        assert!(!app.exists("Job", "check"));
        let members = || [("ConfigMap", "shared"), ("Job", "smoke")].map(|(kind, name)| app.get(kind, name));
        let before = members();
        app.user.run("test app").says("passed 2 tests");
        let first = app.uid_of("Job", "check");
        assert_eq!(app.user.run("test app -o json").json()["outcome"], "Succeeded");
        assert_ne!(app.uid_of("Job", "check"), first);
        assert_eq!((members(), app.exists("ConfigMap", "script")), (before, false));

        app.deliver(&version(job("check").failing()));
        let failed = app.user.exits(1, "test app -o json").json();
        assert_eq!((&failed["outcome"], &failed["blocking"][0]["object"]["name"]), (&json!("Failed"), &json!("check")));
        app.uninstall();
        app.await_gone("Job", "check");
    });
}

#[test]
fn a_stored_render_repeats_its_warnings_and_gives_way_when_a_value_changes_only_its_type() {
    let app = release("stored-types");
    let files = chart(&[config_map("a", "{{ .Values.tag }}")]);
    app.offer(&files.with("/values.schema.json", r#"{"$ref": "other.json"}"#));
    app.user.write("values.yaml", "tag: 20240101");
    for (flags, key, revision) in [
        ("-f values.yaml", "2.0240101e+07", 1),
        ("--set tag=20240101", "20240101", 2),
        ("--set tag=20240101", "20240101", 2),
    ] {
        let result = app.user.run(&format!("apply app app -o json {flags}")).json();
        assert!(result["warnings"][0].as_str().unwrap().contains("values were not checked"));
        assert_eq!((&app.get("ConfigMap", "a")["data"]["key"], &result["revision"]), (&json!(key), &json!(revision)));
    }
}
