//! What a revision or a deletion must leave alone.

use serde_json::{Value, json};

use super::for_both;
use crate::harness::manifests::*;
use crate::harness::*;
use crate::sources::support::{chart, hook};

const KEEP: &str = "helm.sh/resource-policy";
const DELETE_POLICY: &str = "component-operator.cs.sap.com/delete-policy";

fn key(name: &str, events: &str) -> Value {
    hook(object("v1", "Secret", name), events).with("/stringData/key", "{{ randAlphaNum 12 }}")
}

#[test]
fn guarded_hooks_and_dropped_crds_outlast_upgrades_and_go_with_their_owner() {
    for_both("guarded", |app| {
        let unless_found = r#"{{ if not (lookup "v1" "Secret" .Release.Namespace "looked-up") }}"#;
        let version = |value: &str| {
            chart(&[
                format!("{unless_found}{}{{{{ end }}}}", key("looked-up", "pre-install,pre-upgrade")),
                format!("{{{{ if .Release.IsInstall }}}}{}{{{{ end }}}}", key("first", "pre-install")),
                format!(
                    "{{{{ if .Release.IsInstall }}}}{}{{{{ end }}}}",
                    key("kept", "post-install").annotated(KEEP, "keep")
                ),
                hook(job("run-{{ .Release.Revision }}"), "post-install,post-upgrade").to_string(),
                config_map("main", value).to_string(),
            ])
        };
        app.deliver(&version("1").with("/crds~1w.yaml", crd().to_string()));
        let keys = || ["looked-up", "first", "kept"].map(|name| app.get("Secret", name));
        let before = keys();
        app.deliver(&version("2"));
        app.deliver(&version("3"));
        assert_eq!(keys(), before);
        assert!(app.exists("CustomResourceDefinition", CRD));
        assert_eq!(["run-1", "run-2", "run-3"].map(|name| app.exists("Job", name)), [false, false, true]);
        assert_eq!(app.user.run("status app -o json").json()["ready"], true);

        app.uninstall();
        assert_eq!(["looked-up", "first", "kept"].map(|name| app.exists("Secret", name)), [false, false, true]);
        app.await_gone("CustomResourceDefinition", CRD);
    });
}

#[test]
fn a_wish_on_a_live_member_holds_through_a_revision_a_purge_and_a_deletion() {
    for_both("live-wish", |app| {
        let version = |value: &str, dropped: &[&str]| {
            let mut all = vec![config_map("helms", value), config_map("ours", value), config_map("plain", value)];
            all.extend(dropped.iter().map(|name| config_map(name, value)));
            all.push(config_map("recreated", value).set("update-policy", "recreate"));
            all.push(hook(config_map("hook", value), "pre-install,pre-upgrade"));
            chart(&all)
        };
        app.deliver(&version("1", &["dropped-helms", "dropped-ours", "dropped"]));
        let kept = ["helms", "dropped-helms", "recreated", "hook", "ours", "dropped-ours"];
        for name in kept {
            let wish = if name.ends_with("ours") { format!("{DELETE_POLICY}=orphan") } else { format!("{KEEP}=keep") };
            app.kubectl(&["annotate", "configmap", name, &wish]);
        }
        let uids = || kept.map(|name| app.uid_of("ConfigMap", name));
        let before = uids();
        app.deliver(&version("2", &[]));
        assert_eq!(app.get("ConfigMap", "recreated")["data"]["key"], "2");
        app.uninstall();
        assert_eq!(uids(), before);
        assert!(!app.exists("ConfigMap", "dropped") && !app.exists("ConfigMap", "plain"));
    });
}

#[test]
fn a_component_that_cannot_deliver_still_hears_the_policy_orphan() {
    for (name, obstacle) in [
        ("suspended", json!({"suspend": true})),
        ("no-source", json!({"sourceRef": {"blueprint": {"name": "missing"}}})),
        ("no-dependency", json!({"dependencies": [{"name": "missing"}]})),
    ] {
        let scene = Scene::shared(name);
        let doomed = config_map("doomed", "1").set("delete-policy", "delete");
        scene.publish_files("app", chart(&[config_map("a", "1"), doomed, hook(job("wipe"), "pre-delete")]));
        scene.component("app", json!({}));
        scene.await_ready("app");
        scene.component("app", obstacle.with("/deletePolicy", "Orphan"));
        scene.remove("app");
        assert_eq!(["a", "doomed"].map(|name| scene.exists("ConfigMap", name)), [true, false], "{name}");
        assert!(!scene.member_writes().iter().any(|write| write.contains("wipe")), "{name}");
    }
}

#[test]
fn a_cascade_of_orphan_keeps_every_member_even_if_the_deletion_has_to_wait() {
    let scene = Scene::shared("cascade");
    scene.deliver("app", json!({}), &[config_map("a", "1").set("delete-policy", "delete"), crd()]);
    scene.deliver("user", json!({"dependencies": [{"name": "app"}]}), &[config_map("b", "1")]);
    scene.kubectl(&["delete", "components.core.cs.sap.com/app", "--cascade=orphan", "--wait=false"]);
    scene.await_that("Component", "app", |it| it["metadata"]["annotations"]["tidewright.dev/orphan-members"] == "true");
    scene.kubectl(&["delete", "components.core.cs.sap.com/user", "--cascade=orphan"]);
    scene.await_gone("Component", "app");
    assert!(scene.exists("ConfigMap", "a") && scene.exists("ConfigMap", "b"));
    assert!(scene.get("CustomResourceDefinition", CRD)["metadata"]["finalizers"].is_null());
}

#[test]
fn a_releases_delete_policy_stays_until_it_is_given_again() {
    let user = User::new("sticky-policy");
    user.want(&[config_map("a", "1")]);
    user.run("apply app app.yaml --delete-policy orphan");
    user.run("diff app app.yaml");
    user.run("apply app app.yaml");
    user.run("delete app");
    user.exits(1, "apply renamed app.yaml").says("--adoption-policy always");
    user.run("apply renamed app.yaml --adoption-policy always --delete-policy orphan");
    let plan = user.exits(1, "diff renamed app.yaml --delete-policy delete");
    plan.says("changes its delete policy from Orphan to Delete").says("1 to update, 0 unchanged");
    user.run("apply renamed app.yaml --delete-policy delete");
    user.run("delete renamed");
    assert!(!user.exists("ConfigMap", "a"));
}
