//! `apply` and `delete`.

use serde_json::{Value, json};

use super::{User, example_chart};
use crate::harness::manifests::*;
use crate::harness::uid;

const RECORD: &str = "tidewright.release.app";

#[test]
fn a_release_is_delivered_in_waves_pruned_and_deleted() {
    let user = User::new("cli-life");
    let [api, late] = [deployment("api", 1).held(), config_map("late", "1").set("apply-order", 1)];
    user.want(&[api.clone(), late, config_map("old", "1")]);
    let apply = user.launch("apply app app.yaml");
    apply.await_text(&user.expand("waiting  wave 0: Deployment $NS/api"));
    assert!(!user.exists("ConfigMap", "late"));
    user.release_pods();
    let ran = apply.finish().with_code(0).omits("\x1b");
    assert!(ran.out.starts_with(&user.expand("Release $NS/app is ready: revision 1, 3 objects, 3 changes")));
    assert!(ran.out.lines().count() == 1 && ran.err.contains(&user.expand("created  ConfigMap $NS/late")));

    user.want(&[api.set("delete-order", 1), config_map("late", "2").set("apply-order", 1)]);
    assert_eq!(user.run("apply app app.yaml -o json").changes(), ["updated api", "updated late", "deleted old"]);
    let again = user.run("apply app app.yaml -o json");
    assert_eq!((again.changes().len(), &again.json()["revision"]), (0, &json!(2)));

    assert_eq!(user.run("delete app -o json").changes(), ["deleted late", "deleted api"]);
    assert_eq!((user.list("Secret").len(), user.list("Lease").len()), (0, 0));
    user.exits(1, "delete app").says("there is no release");
    user.run("delete app --ignore-not-found");
}

#[test]
fn an_unchanged_chart_keeps_its_generated_password_until_asked() {
    let user = User::new("cli-chart");
    let apply = format!("apply app {}", example_chart());
    user.run(&apply);
    let first = user.get("Secret", "app")["data"].clone();
    user.run(&apply.replace("apply", "diff")).says("No changes");
    user.delete("Secret", "app");
    user.run(&apply).says("repaired Secret");
    assert_eq!(user.get("Secret", "app")["data"], first);
    user.run(&format!("{apply} --set replicas=2")).says("revision 2");
    assert_eq!(user.get("Secret", "app")["data"], first, "the chart looks its password up");
    assert_eq!(user.list("Secret").len(), 5, "the member, the record, one render and two revisions of history");
}

#[test]
fn a_random_value_changes_only_with_the_inputs_or_a_looked_up_object() {
    let user = User::new("cli-random");
    user.apply(&config_map("theirs", "1").to_string());
    user.write(
        "app/a.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {random: '{{ randAlpha 20 }}', \
         copy: '{{ (lookup \"v1\" \"ConfigMap\" namespace \"theirs\").data.key }}', \
         own: '{{ len (lookup \"v1\" \"ConfigMap\" namespace \"a\") }}'}}",
    );
    let apply = |flags: &str| {
        user.run(&format!("apply app app {flags}"));
        user.get("ConfigMap", "a")["data"].clone()
    };
    let first = apply("");
    assert_eq!(apply(""), first);
    let second = apply("--rerender");
    assert_ne!(second["random"], first["random"]);
    user.patch("ConfigMap", "theirs", json!({"data": {"key": "2"}}));
    assert_eq!(apply("")["copy"], "2");
    user.run("render app").says("copy: \"2\"");
}

#[test]
fn delete_hooks_run_without_the_source() {
    let user = User::new("cli-hooks");
    let hook = job("farewell").held().annotated("tidewright.dev/hook", "pre-delete");
    user.want(&[config_map("a", "1"), hook]);
    user.run("apply app app.yaml");
    std::fs::remove_file(user.place("app.yaml")).unwrap();
    let delete = user.launch("delete app");
    user.await_exists("Job", "farewell");
    assert!(user.exists("ConfigMap", "a"));
    user.release_pods();
    delete.finish().with_code(0);
    assert!(!user.exists("ConfigMap", "a") && !user.exists("Job", "farewell") && user.list("Secret").is_empty());
}

#[test]
fn a_failure_ends_the_apply_and_names_the_object() {
    let user = User::new("cli-failure");
    user.want(&[config_map("old", "1")]);
    user.run("apply app app.yaml");
    user.want(&[job("migrate").failing()]);
    let result = user.exits(1, "apply app app.yaml -o json").says("failed in wave 0").json();
    assert_eq!((&result["outcome"], &result["blocking"][0]["object"]["name"]), (&json!("Failed"), &json!("migrate")));
    assert!(user.exists("ConfigMap", "old"));

    user.want(&[deployment("api", 1).held()]);
    user.exits(1, "apply app app.yaml --timeout 3s").says("timed out after 3s");
    user.run("apply app app.yaml --no-wait").says("is applied");
    assert!(!user.exists("ConfigMap", "old"));
}

#[test]
fn an_empty_source_removes_nothing_without_consent() {
    let user = User::new("cli-empty");
    user.want(&[config_map("a", "1")]);
    user.run("apply app app.yaml");
    user.shell("false | tidewright apply app -").with_code(1).says("standard input holds no objects");
    assert!(user.exists("ConfigMap", "a"));
    user.run("apply app - --allow-empty");
    assert!(!user.exists("ConfigMap", "a"));
}

#[test]
fn deletion_waits_for_other_peoples_instances() {
    let user = User::new("cli-guard");
    user.want(&[crd(), widget("ours")]);
    user.run("apply app app.yaml");
    user.apply(&widget("theirs").to_string());
    let delete = user.launch("delete app");
    delete.await_text(&user.expand("is still in use by Widget $NS/theirs"));
    assert!(user.exists(WIDGET, "ours"));
    user.delete(WIDGET, "theirs");
    delete.finish().with_code(0);
    assert!(!user.exists("CustomResourceDefinition", CRD));
}

#[test]
fn a_release_may_declare_the_namespace_that_holds_its_record() {
    let user = User::new("cli-home");
    user.want(&[namespace("$NS-own").with("/metadata/labels/team", "a"), config_map("a", "1")]);
    let ran = user.run("apply app app.yaml -n $NS-own --adoption-policy never -o json");
    assert_eq!(ran.changes(), [user.expand("created $NS-own"), "created a".to_owned()]);
    assert_eq!(user.get("Namespace", "$NS-own")["metadata"]["labels"]["team"], "a");
    user.run("-n $NS-own delete app").omits("warning");
    assert!(!user.exists("Namespace", "$NS-own"));
}

#[test]
fn orphaning_keeps_the_objects() {
    let user = User::new("cli-orphan");
    user.want(&[config_map("a", "1")]);
    user.run("apply app app.yaml");
    let before = user.get("ConfigMap", "a");
    assert_eq!(user.run("delete app --orphan -o json").changes(), ["orphaned a"]);
    user.run("apply app app.yaml");
    assert_eq!(uid(&user.get("ConfigMap", "a")), uid(&before));
}

#[test]
fn a_record_of_a_newer_format_or_a_damaged_one_is_left_alone() {
    let user = User::new("cli-format");
    user.want(&[config_map("a", "1")]);
    user.run("apply app app.yaml");
    let format = |format: &str| json!({"metadata": {"annotations": {"tidewright.dev/record-format": format}}});
    user.patch("Secret", RECORD, format("2"));
    user.exits(1, "apply app app.yaml").says("has format 2");
    user.patch("Secret", RECORD, format("1").with("/data/content.gz", "AAAA"));
    user.exits(1, "delete app").says("is damaged");
    user.delete("Secret", RECORD);
    user.run("apply app app.yaml");
    assert_eq!(user.run("delete app -o json").changes(), ["deleted a"]);
}

#[test]
fn a_record_holds_2500_objects() {
    let user = User::new("cli-many");
    // Behind a wave that never gets ready, so that they are recorded and the test need not create them.
    let many = (0..2499).map(|number| config_map(&format!("settings-{number}"), "1").set("apply-order", 1));
    let many = many.map(|object| object.with("/metadata/namespace", "$NS-never"));
    user.want(&many.chain([job("gate").failing()]).collect::<Vec<_>>());
    user.exits(1, "apply app app.yaml").says("Job");
    let size = user.get("Secret", RECORD)["data"]["content.gz"].as_str().unwrap().len();
    assert!(size < 400_000, "{size}");
    let plan = user.exits(1, "diff app app.yaml --summary -o json").json();
    assert_eq!(plan["summary"]["create"], 2499 + 1, "the ConfigMaps and their Namespace");
}

#[test]
fn a_render_larger_than_one_secret_is_split() {
    let user = User::new("cli-split");
    let template = "{{ range until 3 }}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c{{ . }} }, \
        data: {noise: '{{ randBytes 400000 }}'}}\n{{ end }}";
    user.write("app/a.yaml", template);
    user.run("apply app app");
    assert!(user.list("Secret").len() > 2);
    user.run("apply app app").says("0 changes");
    user.run("delete app");
    assert_eq!(user.list("Secret"), Vec::<Value>::new());
}

#[test]
fn an_identity_with_rights_in_one_namespace_can_deliver_there_and_nowhere_else() {
    let user = User::new("cli-as");
    user.kubectl(&["create", "role", "all", "--verb=*", "--resource=configmaps,secrets,leases"]);
    user.kubectl(&["create", "rolebinding", "all", "--role=all", "--group=team"]);
    user.want(&[config_map("a", "1")]);
    user.exits(1, "apply app app.yaml --as dana").says("User \"dana\" cannot get");
    user.run("--as dana apply app app.yaml --as-group team");
    user.want(&[config_map("a", "1").with("/metadata/namespace", "default")]);
    user.exits(1, "apply app app.yaml --as dana --as-group team").says("refused").says("forbidden");
    user.run("delete app --as dana --as-group team");
}

#[test]
fn contexts_and_credential_plugins_work_as_in_kubectl() {
    let user = User::new("cli-config");
    let mut config = tidewright_yaml::value(&std::fs::read(user.world.sandbox.kubeconfig()).unwrap()).unwrap();
    let version = "client.authentication.k8s.io/v1";
    let token = &config["users"][0]["user"]["token"];
    user.write(
        "credential.json",
        &json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}}).to_string(),
    );
    config["users"][0]["user"] = json!({"exec": {"apiVersion": version, "command": "cat", "args": ["credential.json"], "interactiveMode": "Never"}});
    config["contexts"][0]["context"]["namespace"] = json!("$NS");
    (config["contexts"][0]["name"], config["current-context"]) = (json!("other"), json!("absent"));
    user.write("exec.yaml", &config.to_string());
    user.want(&[config_map("a", "1")]);
    user.run("apply app app.yaml --kubeconfig exec.yaml --context other");
    assert!(user.exists("ConfigMap", "a"));
    user.exits(1, "apply app app.yaml --context wrong").says("no context \"wrong\"");
    user.write("broken.yaml", "users:\n- name: a\n  user: {token: hunter2-secret\n");
    user.exits(1, "apply app app.yaml --kubeconfig broken.yaml").says("broken.yaml").omits("hunter2");

    let plugin = "mkdir bin; ln -s $(which tidewright) bin/kubectl-tidewright; PATH=$PWD/bin:$PATH";
    let lines = format!("{plugin}; kubectl tidewright apply --help; kubectl tidewright diff app app.yaml");
    user.shell(&lines).with_code(0).says("Usage: kubectl tidewright apply").says("No changes");
}

#[test]
fn a_stalled_member_ends_the_apply_whatever_its_words() {
    let user = User::new("cli-stalled");
    user.want(&[crd(), widget("w").set("status-hint", "has-ready-condition")]);
    let apply = user.launch("apply app app.yaml --timeout 0");
    user.await_exists(WIDGET, "w");
    let stalled =
        json!({"type": "Stalled", "status": "True", "message": "Internal error: the database did not answer"});
    user.patch(WIDGET, "w", json!({"status": {"conditions": [stalled]}}));
    apply.finish().with_code(1).says("is stalled");
}
