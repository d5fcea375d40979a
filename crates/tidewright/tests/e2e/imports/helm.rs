//! Releases that the real Helm has made, and takes back.

use serde_json::json;

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

fn there_and_back(name: &str, helm: &str) {
    let user = User::new(name);
    user.write_chart("chart");
    user.write("chart/crds/widgets.yaml", &crd().to_string());
    let upgrade = |flags: &str| user.sh(&format!("{helm} upgrade --install shop chart --wait {flags}"));
    upgrade("");
    upgrade("--set word=second --set replicas=2");
    eventually("the old Pod to go", || (user.list("Pod").len() == 4).then_some(()).ok_or(String::new()));
    let (before, jobs) = (user.running(), user.job_uids());

    user.run("import helm shop --dry-run").says("only the marks of ownership change on 5 objects");
    user.exits(1, "import helm shop").says("pass --yes");
    user.sh(&format!("{helm} status shop"));
    user.run("import helm shop --yes");
    assert_eq!(user.run("list -o json").json()["items"][0]["state"], "Ready");
    user.run("import helm shop --yes");
    user.shell(&format!("{helm} uninstall shop")).with_code(1).says("not found");
    let history = user.run("history shop -o json").json()["items"].take();
    assert_eq!(
        [&history[0]["revision"], &history[1]["revision"], &history[1]["chart"]],
        [&json!(1), &json!(2), &json!("shop-1.0.0")]
    );
    user.run("get values shop").says("word: second");
    user.write("same.yaml", "{replicas: 2, word: second}");
    user.run("diff shop chart -f same.yaml").says("No changes");
    user.run("apply shop chart -f same.yaml").says("revision 2, 5 objects, 0 changes");
    assert_eq!(user.running(), before);

    user.run("export helm shop --yes");
    assert_eq!((user.running(), user.sh(&format!("{helm} history shop | wc -l"))), (before, "3".into()));
    user.run("import helm shop --yes");
    user.run("apply shop chart --set extra=false").says("revision 3");
    let template = user.get("Deployment", "api");
    assert_eq!(template.pointer(SERVICE_LABEL).unwrap(), "Helm");
    assert_eq!(
        (user.get("ConfigMap", "a")["data"].take(), user.exists("Service", "extra")),
        (json!({"key": "first"}), false)
    );
    let [seed, migrate] = user.job_uids();
    assert!(seed == jobs[0] && migrate != jobs[1], "an upgrade runs its own hooks, and not those of the install");

    user.run("export helm shop --yes");
    user.exits(1, "status release/shop");
    assert_eq!(user.get("Deployment", "api")["spec"], template["spec"]);
    user.shell(&format!("{helm} get values shop")).says("extra: false");
    upgrade("--set word=third");
    assert_eq!(user.get("ConfigMap", "a")["data"], json!({"key": "third", "extra": "x"}));

    user.run("apply shop chart --set word=fourth").says("imported first").omits("would still").says("revision 5");
    user.run("rollback shop --to 2 --yes");
    user.await_key("a", "second");
    user.run("delete shop");
    assert!(user.exists("CustomResourceDefinition", CRD) && !user.exists("Deployment", "api"));
    assert_eq!(user.list("Secret").len(), 0);
}

#[test]
fn a_release_of_helm_4_moves_in_and_out() {
    there_and_back("import-ssa", "helm");
}

#[test]
fn a_release_of_helm_3_moves_in_and_out() {
    there_and_back("import-three", &helm3());
}

#[test]
fn a_plain_apply_imports_and_its_diff_shows_what_goes() {
    let user = User::new("import-apply");
    user.write_chart("chart");
    user.sh("helm install shop chart --wait --server-side=false");
    let before = user.running();
    assert!(user.exits(1, "diff shop chart --set extra=false -o json").changes().contains(&"prune extra".to_owned()));
    user.write("broken/Chart.yaml", "{apiVersion: v2}");
    user.exits(1, "apply shop broken");
    user.sh("helm status shop");
    user.run("apply shop chart").says("revision 1");
    assert_eq!((user.running(), user.sh("helm list -q")), (before, String::new()));

    user.write("chart/values.yaml", "{replicas: 1, word: changed, extra: true}");
    user.run("export helm shop --yes");
    user.run("apply shop chart").says("revision 2");
}

#[test]
fn a_change_by_hand_stops_the_import_until_it_is_accepted() {
    let user = User::new("import-drift");
    user.write_chart("chart");
    user.sh("helm install shop chart --wait; kubectl set env deployment/api DEBUG=1");
    user.patch("Secret", "db", json!({"stringData": {"password": "set-by-hand"}}));
    let refused =
        user.exits(1, "import helm shop --yes -o json").says("which replaces its Pods").omits("set-by-hand").json();
    assert_eq!((&refused["outcome"], refused["changes"].as_array().unwrap().len()), (&json!("Refused"), 2));
    user.run("import --all -n $NS").says("NeedsAccept");
    user.sh("helm status shop");
    user.run("import helm shop --yes --accept");
    user.exits(1, "import helm other --yes").says("there is no Helm release");
}

#[test]
fn a_failed_upgrade_is_taken_as_it_lies_and_a_pending_one_is_refused() {
    let user = User::new("import-failed");
    user.write_chart("chart");
    user.sh("helm install shop chart --wait");
    // The ConfigMap is written, and the Deployment refused.
    user.write("chart/templates/new.yaml", &config_map("new", "1").to_string());
    user.shell("helm upgrade shop chart --set word=second --set replicas=-1 --set extra=false").with_code(1);
    let before = user.running();
    user.run("import helm shop --yes").says("revision 2 has failed");
    assert_eq!(user.running(), before);
    user.run("history shop").says("Failed");
    user.run("apply shop chart --set extra=false").says("revision 3");
    assert!(!user.exists("Service", "extra"));

    user.write("slow/Chart.yaml", "{apiVersion: v2, name: slow, version: 1.0.0}");
    user.write("slow/templates/a.yaml", &deployment("slow", 1).held().to_string());
    let helm = user.spawn(user.command("exec helm install slow slow --wait"));
    user.await_exists("Deployment", "slow");
    drop(helm);
    for command in ["import helm slow --yes", "apply slow slow"] {
        user.exits(1, command).says("is pending-install");
    }
}

#[test]
fn a_release_that_was_never_helms_is_exported_unless_that_would_restart_it() {
    let user = User::new("export");
    user.write_chart("chart");
    user.run("apply shop chart");
    user.exits(1, "export helm shop --yes").says("puts .Release.Service into Deployment");
    user.write("chart/templates/api.yaml", &deployment("api", 1).to_string());
    user.run("apply shop chart");
    user.run("export helm shop --yes");
    let before = user.get("Deployment", "api")["spec"].take();
    user.sh("helm upgrade shop chart --wait --set extra=false --set word=second");
    assert_eq!(
        (user.get("Deployment", "api")["spec"].take(), user.get("ConfigMap", "a")["data"].take()),
        (before, json!({"key": "second"}))
    );
    user.sh("helm rollback shop; helm uninstall shop");
    assert!(!user.exists("ConfigMap", "a") && !user.exists("Service", "extra"));
}
