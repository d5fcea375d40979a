//! `diff` foretells what `apply` does, and writes nothing.

use serde_json::{Value, json};

use super::User;
use crate::harness::manifests::*;

fn versions(user: &User) -> Vec<Value> {
    let objects = ["ConfigMap", "Secret", "Lease"].into_iter().flat_map(|kind| user.list(kind));
    let ours = objects.filter(|object| object["metadata"]["name"] != "kube-root-ca.crt");
    ours.map(|object| object["metadata"]["resourceVersion"].clone()).collect()
}

fn secret(value: &str) -> Value {
    object("v1", "Secret", "login").with("/stringData", json!({"password": value, "pin": "42"}))
}

#[test]
fn the_plan_covers_all_waves_and_is_what_apply_then_does() {
    let user = User::new("cli-plan");
    let wave = |name: &str, value: &str, order: i16| config_map(name, value).set("apply-order", order);
    let frozen = |value: &str| {
        wave("frozen", value, 3).with("/immutable", true).annotated("tidewright.dev/recreate-on-immutable", true)
    };
    let renewed = |value: &str| wave("renewed", value, 4).set("update-policy", "recreate");
    let kept = config_map("kept", "1").set("delete-policy", "orphan");
    user.want(&[
        wave("same", "1", 0),
        wave("changed", "1", 1),
        frozen("1"),
        renewed("1"),
        config_map("old", "1").set("delete-order", 1),
        kept,
    ]);
    user.run("apply app app.yaml");
    user.apply_as("kubectl-create", &config_map("found", "1").with("/data/extra", "x").to_string());
    user.want(&[
        deployment("api", 1),
        wave("same", "1", 0),
        wave("changed", "2", 1),
        wave("found", "1", 2),
        frozen("2"),
        renewed("2"),
    ]);

    let before = versions(&user);
    let ran = user.exits(1, "diff app app.yaml -o json");
    let expected = [
        "create api",
        "update changed",
        "adopt found",
        "recreate frozen",
        "recreate renewed",
        "orphan kept",
        "prune old",
    ];
    assert_eq!(ran.changes(), expected);
    let plan = ran.json();
    assert_eq!(plan["summary"]["unchanged"], 1);
    assert_eq!(plan["changes"][0]["after"]["spec"]["revisionHistoryLimit"], 10, "the server's default");
    let text = user.exits(1, "diff app app.yaml").says("wave 1\n  ~ update   ConfigMap").omits("\x1b");
    text.says("      -   key: \"1\"\n      +   key: \"2\"").says("-   extra: x").says("delete wave 1").omits("digest");
    assert_eq!(versions(&user), before);
    assert!(!user.exists("Deployment", "api"));

    user.run("apply app app.yaml");
    for change in &plan["changes"].as_array().unwrap()[1..5] {
        assert_eq!(user.get("ConfigMap", change["object"]["name"].as_str().unwrap())["data"], change["after"]["data"]);
    }
    user.run("diff app app.yaml").says("No changes to 6 objects");
}

#[test]
fn drift_shows_with_its_author_and_with_what_the_repair_removes() {
    let user = User::new("cli-drift");
    user.want(&[deployment("api", 1), config_map("a", "1"), config_map("b", "1")]);
    user.run("apply app app.yaml");
    user.patch_as("dana", "ConfigMap", "a", json!({"data": {"key": "edited"}}));
    user.delete("ConfigMap", "b");
    let rename = json!([{"op": "replace", "path": "/spec/template/spec/containers/0/name", "value": "renamed"}]);
    user.patch_as("kubectl-edit", "Deployment", "api", rename);
    let ran =
        user.exits(1, "diff app app.yaml -o json").says("was changed by dana").says("was deleted by someone else");
    assert_eq!(ran.changes(), ["update a", "create b", "update api"]);
    user.run("apply app app.yaml");
    assert_eq!(ran.json()["changes"][2]["after"]["spec"], user.get("Deployment", "api")["spec"]);
}

#[test]
fn what_needs_an_earlier_object_is_marked_and_what_is_wrong_is_blocked() {
    let user = User::new("cli-marks");
    user.deliver("other", json!({}), &[config_map("taken", "1")]);
    let pod = object("v1", "Pod", "runner")
        .with("/spec", json!({"serviceAccountName": "robot", "containers": [{"name": "a", "image": "a"}]}));
    user.want(&[
        crd(),
        widget("instance"),
        object("v1", "ServiceAccount", "robot"),
        pod,
        config_map("elsewhere", "1").with("/metadata/namespace", "$NS-new"),
        config_map("taken", "2"),
        service("invalid").with("/spec/ports/0/port", 0),
        config_map("last", "1").set("apply-order", 9),
    ]);
    let plan = user.exits(1, "diff app app.yaml -o json").json();
    let of = |name: &str, field: &str| {
        let change = plan["changes"].as_array().unwrap().iter().find(|change| change["object"]["name"] == name);
        change.unwrap_or_else(|| panic!("{name}: {plan}"))[field].as_str().unwrap_or_default().to_owned()
    };
    assert!(of("instance", "unchecked").starts_with("CustomResourceDefinition"));
    assert_eq!(of("runner", "unchecked"), user.expand("ServiceAccount $NS/robot does not exist yet"));
    assert_eq!(of("elsewhere", "unchecked"), user.expand("Namespace $NS-new does not exist yet"));
    user.exits(1, "diff app app.yaml")
        .says(&user.expand("Not checked, since Namespace $NS-new does not exist yet: ConfigMap $NS-new/elsewhere"));
    assert_eq!(
        [of("taken", "action"), of("invalid", "action"), of("last", "action")],
        ["blocked", "blocked", "create"]
    );
    assert!(of("taken", "message").contains("is owned by") && of("invalid", "message").contains("spec.ports[0].port"));
    assert!(!user.exists("Namespace", "$NS-new") && !user.exists("CustomResourceDefinition", CRD));
}

#[test]
fn a_type_is_pruned_with_its_own_instances_and_blocked_by_a_strangers() {
    let user = User::new("cli-types");
    user.want(&[crd(), widget("ours"), config_map("a", "1")]);
    user.run("apply app app.yaml");
    user.want(&[config_map("a", "1")]);
    assert_eq!(
        user.exits(1, "diff app app.yaml -o json").changes(),
        ["prune ours".to_owned(), user.expand(&format!("prune {CRD}"))]
    );
    user.apply(&widget("theirs").to_string());
    user.exits(1, "diff app app.yaml").says("! blocked  CustomResourceDefinition").says("is still in use by");
    assert!(user.exists(WIDGET, "ours"));
}

#[test]
fn no_secret_shows_in_a_secret_or_in_what_was_made_from_it() {
    let user = User::new("cli-mask");
    let set = |password: &str| [secret(password), config_map("url", &format!("postgres://app:{password}@db"))];
    user.want(&set("first-password"));
    user.exits(1, "diff app app.yaml").says("password: '***'").omits("first-password").omits("NDI=");
    user.kubectl(&["apply", "-f", user.place("app.yaml").to_str().unwrap()]);
    user.want(&set("second-password"));
    for format in ["text", "json", "yaml"] {
        let ran = user.exits(1, &format!("diff app app.yaml -o {format}")).says("*** (before)").says("*** (after)");
        ran.omits("-password").omits("LXBhc3N3b3J").omits("Zmlyc3Qt").omits("c2Vjb25k").omits("NDI=");
    }
}

#[test]
fn an_error_exits_with_2_and_names_the_line() {
    let user = User::new("cli-error");
    user.want(&[config_map("a", "1"), object("example.com/v1", "Unheard", "b")]);
    user.exits(2, "diff app app.yaml").says("app.yaml:3").says("unknown kind");
    user.exits(2, "diff app absent.yaml").says("cannot read absent.yaml");
}
