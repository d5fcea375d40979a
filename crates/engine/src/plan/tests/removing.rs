use super::*;

#[test]
fn deletion_goes_by_wave_then_instances_first_then_by_rank() {
    let mut bench = Bench::new();
    bench.deliver(&[
        manifest("v1 Namespace shop", &[("delete-order", "1")]),
        config_map("last", &[("delete-order", "1")]),
        config_map("settings", &[]),
        manifest(CRD, &[]),
        manifest("example.com/v1 Widget w", &[]),
        config_map("first", &[("delete-order", "-1")]),
    ]);
    let expected =
        "delete first | delete w | delete widgets.example.com | delete settings | delete last | delete shop => settled";
    assert_eq!(bench.remove(None), expected);
    assert!(bench.inventory().is_empty());
}

#[test]
fn pruning_spares_what_another_owner_took_and_what_lost_its_label() {
    let mut bench = Bench::new();
    bench.deliver(&["taken", "unlabelled", "ours", "stays"].map(|name| config_map(name, &[])));
    bench.object("taken")["metadata"]["labels"][Scheme::OWNER_ID.label] = json!("other");
    bench.object("unlabelled")["metadata"]["labels"] = Value::Null;
    assert_eq!(bench.deliver(&[config_map("stays", &[])]), "delete ours => settled");
    assert_eq!(bench.inventory().len(), 1);
}

#[test]
fn a_failed_read_is_not_absence() {
    let mut bench = Bench::new();
    bench.deliver(&[config_map("a", &[])]);
    bench.situation.see(&bench.objects["a"].0, Some(Seen::Unreachable("503".to_owned())));
    let planned =
        bench.situation.plan(Goal::Remove { settings: &bench.settings, last: None, keep_all: false }, bench.now);
    assert!(planned.steps.is_empty() && planned.must_poll && bench.inventory().len() == 1);
}

#[test]
fn a_strangers_instance_holds_up_everything_unless_all_is_orphaned() {
    for (policy, expected) in [
        ("delete", "=> CustomResourceDefinition widgets.example.com is still in use by Widget elsewhere/theirs"),
        ("orphan", "release a, release widgets.example.com => settled"),
    ] {
        let mut bench = Bench::new();
        bench.deliver(&[manifest(CRD, &[("delete-policy", "orphan")]), config_map("a", &[("delete-policy", policy)])]);
        bench.plant(ObjectKey::new("example.com", "Widget", Some("elsewhere"), "theirs"), None);
        assert_eq!(bench.remove(None), expected);
    }
}

#[test]
fn a_namespace_is_released_when_it_holds_an_orphan() {
    let mut bench = Bench::new();
    bench.deliver(&[manifest("v1 Namespace shop", &[]), config_map("data", &[("delete-policy", "orphan-on-delete")])]);
    assert_eq!(bench.remove(None), "release data | release shop => settled");
}

#[test]
fn an_empty_set_prunes_only_with_consent() {
    let mut bench = Bench::new();
    bench.deliver(&[config_map("a", &[])]);
    assert!(bench.deliver(&[]).starts_with("=> refused: the source renders no objects"));
    bench.settings.allow_empty = true;
    assert_eq!(bench.deliver(&[]), "delete a => settled");
}

#[test]
fn delete_hooks_run_once_on_either_side_of_the_members() {
    let hook = |name: &str, phase: &str| {
        let mut job = manifest(&format!("batch/v1 Job {name}"), &[("purge-order", "0")]);
        job["metadata"]["annotations"][crate::annotations::HOOK] = json!(phase);
        job
    };
    let mut bench = Bench::new();
    let set = [config_map("a", &[]), hook("before", "pre-delete"), hook("after", "post-delete")];
    assert_eq!(bench.deliver(&set), "create a => settled");
    let last = bench.desired(&set);
    assert_eq!(bench.remove(Some(&last)), "create before => wave 0: Job shop/before has not completed");
    bench.complete("before");
    assert_eq!(
        bench.remove(Some(&last)),
        "delete before | delete a | create after => wave 0: Job shop/after has not completed"
    );
    bench.complete("after");
    assert_eq!(bench.remove(Some(&last)), "delete after => settled");
    assert!(bench.inventory().is_empty());
}
