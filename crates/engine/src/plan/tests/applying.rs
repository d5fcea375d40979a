use super::*;
use crate::AdoptionPolicy::{Always, IfUnowned, Never};
use crate::Entry;

#[test]
fn waves_that_are_ready_at_once_take_one_pass_and_a_second_pass_writes_nothing() {
    let mut bench = Bench::new();
    let set = [
        config_map("c", &[("apply-order", "1")]),
        config_map("a", &[]),
        config_map("b", &[]),
        manifest("v1 ServiceAccount s", &[]),
    ];
    assert_eq!(bench.deliver(&set), "create s | create a, create b | create c => settled");
    assert_eq!(bench.deliver(&set), "=> settled");
}

#[test]
fn a_purge_comes_between_its_wave_and_the_next() {
    let mut bench = Bench::new();
    let set = [manifest("batch/v1 Job j", &[("apply-order", "-9"), ("purge-order", "-1")]), config_map("a", &[])];
    assert_eq!(bench.deliver(&set), "create j => wave -9: Job shop/j has not completed");
    bench.complete("j");
    assert_eq!(bench.deliver(&set), "delete j | create a => settled");
    assert_eq!(bench.deliver(&set), "=> settled");
}

#[test]
fn an_instance_waits_for_the_readiness_of_the_rest_of_its_wave() {
    let mut bench = Bench::new();
    let set = [manifest("example.com/v1 Widget w", &[]), manifest("batch/v1 Job j", &[]), manifest(CRD, &[])];
    assert_eq!(bench.deliver(&set), "create widgets.example.com | create j => wave 0: Job shop/j has not completed");
    bench.complete("j");
    assert_eq!(bench.deliver(&set), "create w => settled");
}

#[test]
fn adoption_follows_its_table_and_a_refusal_records_nothing() {
    let ours = Bench::new().settings.marks.id;
    let table = [
        (None, [false, true, true]),
        (Some(""), [false, true, true]),
        (Some(&*ours), [false, true, true]),
        (Some("other"), [false, false, true]),
    ];
    for (holder, verdicts) in table {
        for (policy, is_taken) in [Never, IfUnowned, Always].into_iter().zip(verdicts) {
            let mut bench = Bench::new();
            bench.settings.adoption = policy;
            bench.plant(ObjectKey::new("", "ConfigMap", Some("shop"), "a"), holder);
            let result = bench.deliver(&[config_map("a", &[]), config_map("b", &[])]);
            assert_eq!(result.ends_with("settled"), is_taken, "{holder:?} {policy:?}: {result}");
            assert_eq!((bench.inventory().len(), bench.writes), if is_taken { (2, 2) } else { (0, 0) });
        }
    }
}

#[test]
fn an_object_is_in_the_inventory_of_the_plan_that_creates_it() {
    let mut bench = Bench::new();
    let desired = bench.desired(&[config_map("a", &[])]);
    bench.situation.begin_pass(Some("shop".into()));
    bench.situation.see(&desired.members[0].key, Some(Seen::Absent));
    let planned = bench.situation.plan(Goal::Deliver(&desired), bench.now);
    assert!(matches!(planned.steps[..], [Step::Create { .. }]));
    assert_eq!(bench.inventory().unsaved(), Unsaved::Vital);
}

#[test]
fn an_owner_that_does_not_await_its_last_wave_prunes_once_that_is_applied() {
    let mut bench = Bench::new();
    bench.settings.await_last_wave = false;
    bench.deliver(&[config_map("old", &[])]);
    assert_eq!(bench.deliver(&[manifest("batch/v1 Job j", &[])]), "create j | delete old => settled");
    let gated = [manifest("batch/v1 Job j", &[]), config_map("late", &[("apply-order", "1")])];
    assert_eq!(bench.deliver(&gated), "=> wave 0: Job shop/j has not completed");
}

#[test]
fn each_sign_of_drift_gets_its_own_answer() {
    let mut bench = Bench::new();
    let set = [config_map("a", &[("update-policy", "recreate")]), config_map("b", &[])];
    bench.deliver(&set);
    bench.object("a")["metadata"]["annotations"][Scheme::OWNER_ID.digest_annotation] = json!("older");
    assert_eq!(bench.deliver(&set), "repair a => settled");
    bench.object("b")["metadata"]["resourceVersion"] = json!("99");
    assert_eq!(bench.deliver(&set), "check b => settled");
    bench.objects.remove("b");
    assert_eq!(bench.deliver(&set), "create b => settled");
    bench.wait(3600);
    assert_eq!(bench.deliver(&set), "check a, check b => settled");
}

#[test]
fn repairs_back_off_after_five_in_a_row_and_recover_after_a_calm() {
    let mut bench = Bench::new();
    let set = [config_map("a", &[])];
    bench.deliver(&set);
    let delete_and_pass = |bench: &mut Bench| {
        bench.objects.clear();
        bench.deliver(&set).starts_with("create a")
    };
    assert_eq!([(); 6].map(|()| delete_and_pass(&mut bench)), [true, true, true, true, true, false]);
    bench.wait(1);
    assert_eq!([(); 2].map(|()| delete_and_pass(&mut bench)), [true, false]);
    bench.wait(60);
    assert_eq!([(); 2].map(|()| delete_and_pass(&mut bench)), [true, true]);
}

#[test]
fn holding_repairs_what_is_delivered_and_starts_nothing() {
    let mut bench = Bench::new();
    let set = [config_map("a", &[]), manifest("batch/v1 Job j", &[]), config_map("late", &[("apply-order", "1")])];
    bench.deliver(&set);
    bench.complete("j");
    bench.objects.remove("a");
    assert_eq!(bench.pass(Goal::Hold(&bench.desired(&set))), "create a => settled");
}

#[test]
fn a_set_that_would_not_fit_into_its_inventory_is_refused() {
    let mut bench = Bench::new();
    let entry = |n: usize| Entry::found(ObjectKey::of_namespace(&n.to_string()), "v1".into());
    *bench.inventory() = (0..2 * MOST_OBJECTS).map(entry).collect();
    assert!(bench.deliver(&[config_map("a", &[])]).starts_with("=> refused: the inventory would hold 120001 objects"));
}

#[test]
fn inherited_digests_are_accepted_until_a_manifest_changes() {
    let mut bench = Bench::new();
    let set = [config_map("a", &[]), config_map("b", &[]), config_map("hook", &[("purge-order", "0")])];
    bench.deliver(&set);
    let inherit = |entry: &Entry| Entry { digest: "theirs".into(), uid: None, fingerprint: None, ..entry.clone() };
    *bench.inventory() = bench.inventory().iter().map(inherit).collect();
    for name in ["a", "b"] {
        bench.object(name)["metadata"]["annotations"][Scheme::OWNER_ID.digest_annotation] = json!("theirs");
    }
    assert!(bench.inventory().is_inherited());
    let (same, other) = (bench.desired(&set), bench.desired(&[set[0].clone(), config_map("new", &[])]));
    let error = bench.inventory().accept(&other).unwrap_err();
    assert!(
        error.contains("would create ConfigMap shop/new and prune ConfigMap shop/b, ConfigMap shop/hook"),
        "{error}"
    );

    bench.inventory().accept(&same).unwrap();
    let mut pass = |set: &[Value]| bench.deliver(set);
    assert_eq!(pass(&set), "=> settled");
    assert_eq!(pass(&[set[0].clone(), config_map("b", &[("changed", "yes")]), set[2].clone()]), "update b => settled");
}
