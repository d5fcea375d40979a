//! Commands that die, are interrupted, or meet each other.

use serde_json::{Value, json};

use super::User;
use crate::harness::manifests::*;

const LOCK: &str = "tidewright.release.app";

fn names(user: &User) -> Vec<String> {
    let ours =
        user.list("ConfigMap").into_iter().filter(|object| object["metadata"]["labels"][OWNER_LABEL].is_string());
    ours.map(|object| object["metadata"]["name"].as_str().unwrap().to_owned()).collect()
}

fn batch(prefix: &str) -> Vec<Value> {
    (0..30).map(|number| config_map(&format!("{prefix}-{number}"), "1").set("apply-order", number / 3)).collect()
}

fn gated() -> [Value; 2] {
    [job("gate").held(), config_map("late", "1").set("apply-order", 1)]
}

#[test]
fn a_kill_at_any_point_leaks_nothing_and_leaves_no_lock_to_clear() {
    let user = User::new("cli-kill");
    for (round, moment) in
        ["created  ConfigMap $NS/r0-0", "created  ConfigMap $NS/r1-14", "deleted "].into_iter().enumerate()
    {
        user.want(&batch(&format!("r{round}")));
        let apply = user.launch("apply app app.yaml");
        apply.await_text(&user.expand(moment));
        drop(apply);
    }
    user.want(&[config_map("last", "1")]);
    user.run("apply app app.yaml").omits("which is writing");
    assert_eq!(names(&user), ["last"]);
    assert!(user.list("Lease").is_empty());
}

#[test]
fn ctrl_c_gives_up_the_lock_and_the_next_apply_carries_on() {
    let user = User::new("cli-interrupt");
    user.want(&gated());
    let apply = user.launch("apply app app.yaml");
    apply.await_text("waiting  wave 0");
    apply.signal("INT");
    apply.finish().with_code(130).says("interrupted in wave 0");
    assert!(user.list("Lease").is_empty());
    user.release_pods();
    assert_eq!(user.run("apply app app.yaml -o json").changes(), ["created late"]);
}

#[test]
fn a_second_apply_waits_and_then_starts_from_the_firsts_result() {
    let user = User::new("cli-turns");
    user.want(&gated());
    let first = user.launch("apply app app.yaml");
    first.await_text("waiting  wave 0");
    user.write("other.yaml", &config_map("other", "1").to_string());
    user.exits(1, "apply app other.yaml --timeout 2s").says("did not get the lock");
    let second = user.launch("apply app other.yaml");
    second.await_text("which is writing");
    user.release_pods();
    first.finish().with_code(0);
    second.finish().with_code(0).says("revision 2");
    assert_eq!(names(&user), ["other"]);
}

#[test]
fn of_simultaneous_first_applies_exactly_one_set_remains() {
    let user = User::new("cli-race");
    for prefix in ["a", "b", "c"] {
        user.write(
            &format!("{prefix}.json"),
            &json!({"apiVersion": "v1", "kind": "List", "items": batch(prefix)}).to_string(),
        );
    }
    for apply in ["a", "b", "c"].map(|prefix| user.launch(&format!("apply app {prefix}.json"))) {
        apply.finish().with_code(0);
    }
    let left = names(&user);
    assert!(left.len() == 30 && left.iter().all(|name| name[..1] == left[0][..1]), "{left:?}");
    user.run("delete app");
    assert!(names(&user).is_empty());
}

#[test]
fn a_frozen_holder_is_replaced_and_writes_nothing_when_it_wakes() {
    let user = User::new("cli-frozen");
    user.want(&gated());
    let frozen = user.launch("apply app app.yaml");
    frozen.await_text("waiting  wave 0");
    frozen.signal("STOP");
    user.release_pods();
    user.want(&[config_map("other", "1")]);
    user.run("apply app app.yaml").says("which is writing");
    frozen.signal("CONT");
    frozen.finish().with_code(1).says("lost the lock");
    assert!(names(&user) == ["other"] && !user.exists("Job", "gate"));
}

#[test]
fn a_holder_stops_when_its_lease_is_taken_away() {
    let user = User::new("cli-robbed");
    user.want(&gated());
    let apply = user.launch("apply app app.yaml");
    apply.await_text("waiting  wave 0");
    user.delete("Lease", LOCK);
    apply.finish().with_code(1).says("lost the lock");
}
