use serde_json::json;

use super::*;
use crate::owners::for_each;
use crate::production::chart::{against, multi_tenant, run};
use crate::sources::support::{chart, hook, template};

/// The id of a plan other than `known`, once it waits.
#[track_caller]
fn pending(scene: &Scene, (kind, name): (&str, &str), known: &str) -> String {
    let id = |owner: &Value| owner["status"]["pendingPlan"]["id"].as_str().filter(|id| *id != known).map(str::to_owned);
    id(&scene.await_that(kind, name, |owner| reason(owner) == "AwaitingApproval" && id(owner).is_some())).unwrap()
}

const APP: (&str, &str) = ("Component", "app");

#[test]
fn a_destructive_revision_waits_while_the_last_stays_in_repair_and_only_its_own_id_lets_it_through() {
    for_each(&EVERY_SORT[1..], |owner| {
        let (user, name) = (owner.user(), owner.reference());
        owner.settle(&[config_map("a", "1"), config_map("b", "1")]);
        owner.configure(json!({"approval": "Destructive"}));
        owner.settle(&[config_map("a", "2"), config_map("b", "1")]);
        user.run(&format!("diff {name}")).says("No plan");

        owner.want(&[config_map("a", "3")]);
        let first = pending(owner, owner.address(), "");
        let plan = owner.await_status(|_| true)["pendingPlan"].take();
        assert_eq!((&plan["summary"], &plan["destroys"][0]["name"]), (&json!({"update": 1, "prune": 1}), &json!("b")));
        owner.assert_repaired("a", "2");
        user.exits(1, &format!("diff {name}")).says("+   key: \"3\"").says("prune").says(&first);

        owner.want(&[config_map("a", "4")]);
        let second = pending(owner, owner.address(), &first);
        user.exits(1, &format!("approve {name} --plan {first}")).says("is void");
        assert!(owner.exists("ConfigMap", "b") && value(owner, "a") == "2");
        user.run(&format!("approve {name} --plan {second} --as alice --as-group system:masters"));
        owner.await_settled();
        assert!(!owner.exists("ConfigMap", "b") && value(owner, "a") == "4");
        user.run(&format!("history {name}")).says("approved by alice");
        eventually("the approval to go", || owner.list("Approval").pop().map_or(Ok(()), |left| Err(left.to_string())));
    });
}

#[test]
fn a_plan_with_generated_values_outlasts_a_restart_and_hooks_destroy_nothing() {
    let user = User { scene: Some(World::private(&[]).scene("always")), ..User::offline() };
    let files = |version| {
        chart(&[
            template("a", "key: {{ randAlpha 20 }}"),
            hook(config_map("hook", version), "pre-install,pre-upgrade").to_string(),
        ])
    };
    user.publish_files("app", files("1"));
    user.component("app", json!({"approval": "Always"}));
    let id = pending(&user, APP, "");
    let plan = user.exits(1, "diff app -o json").json();
    user.world.start_operator(&[]);
    user.reconcile_now("app");
    assert_eq!((pending(&user, APP, ""), user.member_writes()), (id.clone(), Vec::new()));
    user.run(&format!("approve app --plan {id}"));
    user.await_ready("app");
    assert_eq!(value(&user, "a"), plan["changes"][1]["after"]["data"]["key"]);

    user.publish_files("app", files("2"));
    user.component("app", json!({"approval": "Destructive"}));
    user.await_ready("app");
    assert_eq!(value(&user, "hook"), "2");
}

#[test]
fn an_approval_is_void_once_the_revision_comes_to_destroy_more() {
    let scene = Scene::shared("more");
    let later = |value| {
        config_map("later", value).set("apply-order", 1).annotated("tidewright.dev/recreate-on-immutable", "true")
    };
    let user = User { scene: Some(scene), ..User::offline() };
    user.deliver("app", json!({"approval": "Destructive"}), &[later("1"), config_map("dropped", "1")]);
    user.publish("app", &[deployment("web", 1).held(), later("2")]);
    let first = pending(&user, APP, "");
    user.run(&format!("approve app --plan {first}"));
    user.await_state("app", "Processing", "Deployment $NS/web");
    user.patch("ConfigMap", "later", json!({"immutable": true}));
    user.release_pods();
    let second = pending(&user, APP, &first);
    assert!(value(&user, "later") == "1" && user.exists("ConfigMap", "dropped"));
    user.exits(1, "diff app").says("recreate");
    user.run(&format!("approve app --plan {second}"));
    user.await_ready("app");
    assert!(value(&user, "later") == "2" && !user.exists("ConfigMap", "dropped"));
}

#[test]
fn editing_and_approving_are_two_rights_and_the_approver_cannot_give_another_name() {
    let user = User { scene: Some(multi_tenant().tenant("four-eyes")), ..User::offline() };
    user.kubectl(&["create", "rolebinding", "approver", "--clusterrole=tidewright-approver", "--user=bob"]);
    user.start("app", json!({"approval": "Always"}), &[config_map("a", "1")]);
    let id = pending(&user, APP, "");
    let refusal =
        |args: &[&str]| run(against(&user.world, "kubectl").args(["-n", &user.namespace]).args(args)).unwrap_err();
    user.exits(1, &format!("approve component/app --plan {id} --as tenant")).says("forbidden");
    let lower = ["patch", "components.core.cs.sap.com/app", "--type=merge", r#"-p={"spec":{"approval":null}}"#];
    assert!(refusal(&[&lower[..], &["--as=tenant"]].concat()).contains("only someone who may approve"));
    assert!(refusal(&[&lower[..], &["--as=bob"]].concat()).contains("cannot patch"));
    user.write(
        "forged.yaml",
        &object("tidewright.dev/v1alpha1", "Approval", &id).with("/spec/approvedBy", "carol").to_string(),
    );
    assert!(
        refusal(&["create", "--as=bob", "-f", user.place("forged.yaml").to_str().unwrap()])
            .contains("your own name, bob")
    );
    user.run(&format!("approve component/app --plan {id} --as bob"));
    assert_eq!(user.await_ready("app")["status"]["history"][0]["approvedBy"], "bob");

    user.publish("app", &[config_map("a", "2")]);
    user.run(&format!("approve component/app --plan {} --as bob", pending(&user, APP, &id)));
    user.await_ready("app");
    let rollback = user.launch("rollback component/app --as tenant");
    rollback.await_text("someone else has to approve it");
    assert_eq!(value(&user, "a"), "2");
    user.run(&format!("approve component/app --plan {} --as bob", pending(&user, APP, "")));
    rollback.finish().with_code(0);
    user.run("rollback component/app --to 2");
    assert_eq!(value(&user, "a"), "2");
}
