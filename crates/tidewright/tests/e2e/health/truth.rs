//! What `status` and `suspend` tell.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn status_shows_the_revision_that_rolls_out_beside_the_last_that_was_ready() {
    let user = User::new("revisions");
    let good = user.deliver("app", json!({}), &[deployment("web", 1)])["status"]["lastAppliedRevision"].clone();
    user.run("status component/app --check").omits("last ready");
    user.publish("app", &[deployment("web", 1).held()]);
    let bad = user.await_state("app", "Processing", "Deployment $NS/web")["status"]["lastAttemptedRevision"].clone();
    let both = format!("revision {} (last ready: {})", bad.as_str().unwrap(), good.as_str().unwrap());
    user.exits(1, "status component/app --check").says(&both);
    let owner = &user.run("status component/app -o json").json()["owner"];
    assert_eq!((&owner["revision"], &owner["attemptedRevision"]), (&good, &bad));

    user.want(&[deployment("api", 1)]);
    user.run("apply release app.yaml");
    user.want(&[deployment("api", 1).held()]);
    user.run("apply release app.yaml --no-wait");
    user.exits(1, "status release --check").says("revision 2 (last ready: 1)");
}

#[test]
fn the_check_fails_for_drift_that_is_only_reported() {
    let user = User::new("check");
    user.want(&[config_map("a", "1")]);
    user.run("apply app app.yaml --drift report");
    user.run("status app --check");
    user.patch("ConfigMap", "a", json!({"data": {"key": "edited"}}));
    user.run("status app");
    user.exits(1, "status app --check");
}

#[test]
fn suspend_names_all_that_depend_on_its_owner() {
    let user = User::new("dependents");
    for (name, needs) in [("base", None), ("middle", Some("base")), ("top", Some("middle")), ("apart", None)] {
        let dependencies = Vec::from_iter(needs.map(|name| json!({"name": name})));
        user.deliver(name, json!({"dependencies": dependencies}), &[config_map(name, "1")]);
    }
    user.run("suspend component/apart").omits("depend on");
    user.run("suspend component/base")
        .says(&user.expand("  Component $NS/middle\n  Component $NS/top\n"))
        .omits("apart");
    user.await_state("top", "Pending", "middle is not ready");
}
