use serde_json::json;

use super::*;
use crate::owners::for_each;
use crate::production::chart::multi_tenant;
use crate::sources::support::{chart, template};

fn history_secrets(scene: &Scene) -> Vec<Value> {
    scene.list("Secret").into_iter().filter(|secret| secret["type"] == "tidewright.dev/history").collect()
}

#[test]
fn every_kind_of_owner_lists_prints_and_compares_its_revisions_and_masks_their_secrets() {
    for_each(&EVERY_SORT, |owner| {
        let (user, name) = (owner.user(), owner.reference());
        let login = |password: &str| object("v1", "Secret", "login").with("/stringData/password", password);
        owner.settle(&[config_map("a", "one"), config_map("b", "hunter-1"), login("hunter-1")]);
        owner.settle(&[config_map("a", "two"), login("hunter-2")]);
        assert_eq!(outcomes(&user, &name), ["1 Succeeded", "2 Succeeded"]);
        user.run(&format!("history {name}")).says("REVISION").says("Succeeded");
        user.run(&format!("get manifest {name} --revision 1")).says("key: one").says("***").omits("hunter");
        user.run(&format!("get manifest {name} --show-secrets")).says("key: two").says("hunter-2");
        user.run(&format!("history {name} --diff 1 2"))
            .says("-   key: one")
            .says("+   key: two")
            .says("prune")
            .omits("hunter");
        user.run(&format!("history {name} --diff 2 1 --show-secrets")).says("hunter-1");
        user.exits(1, &format!("get manifest {name} --revision 7")).says("has no revision 7; it has 1, 2");
        owner.start_removal();
        owner.await_removal();
        eventually("the history to go", || history_secrets(owner).pop().map_or(Ok(()), |left| Err(left.to_string())));
    });
}

#[test]
fn a_revision_keeps_its_chart_values_and_cause() {
    let user = User::new("provenance");
    user.put_secret("values", json!({"values": "{password: hunter-22, pin: 123456}"}));
    user.publish_files("app", chart(&[template("a", "key: {{ .Values.size | quote }}")]));
    user.component("app", json!({"values": {"size": "s"}, "valuesFrom": [{"name": "values"}]}));
    user.await_ready("app");
    user.component("app", json!({"values": {"size": "m"}, "valuesFrom": [{"name": "values"}]}));
    user.await_ready("app");
    let items = user.run("history app -o json").json()["items"].take();
    let told =
        |at: usize| ["chart", "sourceRevision", "startedBy"].map(|field| items[at][field].as_str().unwrap().to_owned());
    assert_eq!(
        [told(0), told(1)],
        [["app-1.0.0", "generation:1", "creation"], ["app-1.0.0", "generation:1", "spec change"]]
    );
    assert_eq!(
        user.run("get values app --revision 1 -o json").json(),
        json!({"size": "s", "password": "***", "pin": "***"})
    );
    user.run("get values app --show-secrets").says("hunter-22").says("size: m");
    user.assert_no_leak("app", "hunter-22");

    user.write("cli/Chart.yaml", "{apiVersion: v2, name: cli, version: 2.0.0}");
    user.write(
        "cli/templates/s.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: url}, stringData: {url: 'db://u:{{ .Values.password }}@h'}}",
    );
    user.run("apply cli cli --set password=hunter-33,size=l --as someone --as-group system:masters");
    assert_eq!(user.run("get values cli -o json").json(), json!({"password": "***", "size": "l"}));
    user.run("history cli").says("cli-2.0.0").says("someone");
}

#[test]
fn a_revision_costs_one_write_however_full_the_history_is_and_the_last_good_one_stays() {
    let user = User::new("ring");
    user.deliver("app", json!({"revisionHistoryLimit": 3}), &[config_map("a", "good")]);
    for revision in 2..=7 {
        user.publish("app", &[config_map("a", &revision.to_string()), deployment("web", 1).held()]);
        user.await_that("Component", "app", |app| {
            app["status"]["revision"] == revision && message(app).contains("web")
        });
    }
    assert_eq!(outcomes(&user, "app"), ["1 Succeeded", "6 Superseded", "7 Progressing"]);
    user.run("get manifest app --revision 1").says("key: good");
    user.run("get manifest app --revision 6").says("key: \"6\"");
    assert_eq!(user.requests().iter().filter(|it| it.is_write() && it.resource == "secrets").count(), 7);
    assert_eq!(history_secrets(&user).len(), 4);
}

#[test]
fn a_history_that_cannot_be_stored_holds_nothing_up_and_one_that_was_changed_is_not_delivered() {
    let user = User::new("unstored");
    user.apply(&object("v1", "ResourceQuota", "none").with("/spec/hard/secrets", 0).to_string());
    user.await_that("ResourceQuota", "none", |quota| quota["status"]["used"].is_object());
    assert!(message(&user.deliver("app", json!({}), &[config_map("a", "1")])).contains("the history cannot be stored"));
    user.delete("ResourceQuota", "none");
    user.await_that("Component", "app", |app| message(app) == "1 object is ready");
    let first = history_secrets(&user).remove(0)["metadata"]["name"].take();
    user.upgrade("app", &[config_map("a", "2")]);

    let second = history_secrets(&user).into_iter().find(|it| it["metadata"]["name"] != first).unwrap();
    user.patch("Secret", first.as_str().unwrap(), json!({"data": second["data"]}));
    user.exits(1, "rollback app").says("has been changed");
    user.annotate_component("app", "tidewright.dev/rollback", "1");
    user.await_state("app", "Error", "cannot roll back: cannot read revision 1");
    user.patch("ConfigMap", "a", json!({"data": {"key": "edited"}}));
    user.await_key("a", "2");
    user.run("rollback app --lift");
    user.await_ready("app");
}

#[test]
fn a_tenant_reads_its_own_history_and_no_other() {
    let (own, other) = (multi_tenant().tenant("own"), multi_tenant().world.scene("other"));
    other.kubectl(&[
        "create",
        "rolebinding",
        "edit",
        "--clusterrole=edit",
        &other.expand("--serviceaccount=$NS:default"),
    ]);
    other.kubectl(&["create", "rolebinding", "view", "--clusterrole=view", "--user=tenant"]);
    [&own, &other].into_iter().for_each(|scene| drop(scene.deliver("app", json!({}), &[config_map("a", "1")])));
    own.upgrade("app", &[config_map("a", "2")]);
    let user = User { scene: Some(own), ..User::offline() };
    user.run("get manifest component/app --revision 1 --as tenant").says("key: \"1\"");
    user.exits(1, &format!("get manifest component/app --as tenant -n {}", other.namespace)).says("forbidden");
    user.run("rollback component/app --as tenant");
    assert_eq!(value(&user, "a"), "1");
}
