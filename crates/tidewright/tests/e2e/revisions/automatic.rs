use serde_json::json;

use super::*;
use crate::owners::for_each;

#[test]
fn a_crash_loop_is_rolled_back_once_with_its_diagnosis_and_a_slow_rollout_only_on_request() {
    std::thread::scope(|scope| {
        for sort in [Sort::Component, Sort::NamespacedDeployer] {
            scope.spawn(move || for_each(&[sort], crash_and_stall));
        }
    });
}

fn crash_and_stall(owner: &crate::owners::Owner) {
    owner.settle(&[deployment("web", 1)]);
    owner.configure(json!({"rollback": {"onFailure": true, "timeout": "40s"}}));
    owner.await_settled();
    owner.want(&[deployment("web", 1).failing()]);
    owner.await_verdict(owner.address().0, "RolledBack", "automatically");
    let status = owner.await_status(|_| true);
    let [.., failed, back] = &status["history"].as_array().unwrap()[..] else { panic!("{status}") };
    assert_eq!(
        [&failed["outcome"], &back["outcome"], &back["startedBy"]],
        ["Failed", "Succeeded", "automatic rollback"]
    );
    assert!(failed["diagnosis"].as_str().unwrap().contains("CrashLoopBackOff (exit code 1)"), "{failed}");
    let_time_pass();
    assert_eq!(owner.await_status(|_| true)["revision"], back["revision"]);

    owner.configure(json!({"rollback": {"timeout": "1s"}}));
    owner.want(&[deployment("web", 1).held()]);
    let last = |status: &Value| status["history"].as_array().unwrap().last().unwrap()["outcome"].clone();
    assert!(owner.await_status(|status| last(status) == "TimedOut")["rollback"].is_null());
    owner.configure(json!({"rollback": {"onTimeout": true}}));
    owner.await_status(|status| status["rollback"]["automatic"] == true && last(status) == "Succeeded");
}

#[test]
fn nothing_goes_back_by_itself_once_a_point_of_no_return_is_reached() {
    let user = User::new("no-return");
    let marked = |value| {
        config_map("schema", value).set("apply-order", 1).annotated("tidewright.dev/point-of-no-return", "true")
    };
    user.deliver("app", json!({"rollback": {"onFailure": true}}), &[config_map("schema", "1")]);
    user.publish("app", &[job("before").failing(), marked("2")]);
    assert_eq!(
        reason(&user.await_state("app", "Error", "1 object is ready; revision 3 goes back automatically")),
        "RolledBack"
    );
    user.publish("app", &[marked("3"), job("after").failing().set("apply-order", 2)]);
    user.await_state("app", "Error", "it is not rolled back: revision 4 has passed its point of no return");
    assert_eq!(value(&user, "schema"), "3");
    user.run("rollback app").says("warning: revision 4 has passed its point of no return");
    assert_eq!(value(&user, "schema"), "1");
}

#[test]
fn atomic_goes_back_and_still_fails() {
    let user = User::new("atomic");
    user.want(&[config_map("a", "0"), job("first").failing()]);
    user.exits(1, "apply app app.yaml --atomic").says("It was not rolled back: no earlier revision has been ready");
    user.want(&[config_map("a", "1")]);
    user.run("apply app app.yaml --atomic");
    user.want(&[config_map("a", "2"), job("migrate").failing()]);
    let result =
        user.exits(1, "apply app app.yaml --rollback-on-failure -o json").says("The rollback to revision 2").json();
    assert_eq!(
        (&result["outcome"], &result["rollback"]),
        (&json!("Failed"), &json!({"revision": 4, "to": 2, "outcome": "Succeeded"}))
    );
    assert!(value(&user, "a") == "1" && !user.exists("Job", "migrate"));

    user.want(&[config_map("a", "3"), deployment("web", 1).held()]);
    user.exits(1, "apply app app.yaml --atomic --timeout 4s").omits("rollback");
    assert_eq!(value(&user, "a"), "3");
    user.exits(1, "apply app app.yaml --rollback-on-timeout --timeout 10s").says("The rollback to revision 4");
    assert_eq!(
        outcomes(&user, "app"),
        ["1 Failed", "2 Succeeded", "3 Failed", "4 Succeeded", "5 TimedOut", "6 Succeeded"]
    );
}
