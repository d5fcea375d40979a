use super::*;

const JOB: &str = "batch/v1 Job";
const SECRET: &str = "v1 Secret";
const PURGED: (&str, &str) = ("purge-order", "-1");

fn in_chart(folder: &str, mut manifest: Value) -> Value {
    manifest["origin"] = json!(format!("app/{folder}/a.yaml"));
    manifest
}

fn ordinary(name: &str) -> Value {
    in_chart("templates", config_map(name, &[]))
}

/// As the renderer translates it, with the default delete policy.
fn hook(kind: &str, name: &str, event: &str, more: &[(&str, &str)]) -> Value {
    let order = if event.starts_with("pre") { "-101" } else { "101" };
    let policy = if event.ends_with("install") { "once" } else { "on-object-or-component-change" };
    let usual = [("apply-order", order), ("reconcile-policy", policy), ("update-policy", "recreate")];
    let mut hook = in_chart("templates", manifest(&format!("{kind} {name}"), &[&usual, more].concat()));
    hook["metadata"]["annotations"]["helm.sh/hook"] = json!(event);
    hook
}

fn mended(mut manifest: Value) -> Value {
    manifest["metadata"]["labels"] = json!({"mended": "true"});
    manifest
}

impl Bench {
    fn upgrade(&mut self, manifests: &[Value]) -> String {
        self.settings.is_upgrade = true;
        self.settings.revision_digest.push('+');
        self.situation.start(Start::WithRetries);
        self.deliver(manifests)
    }

    fn fail(&mut self, job: &str) {
        self.object(job)["status"] = conditions(&["Failed"]);
    }
}

#[test]
fn of_what_is_no_longer_rendered_hooks_and_crds_stay_and_finished_runs_go() {
    let mut bench = Bench::new();
    let first = [
        in_chart("crds", manifest(CRD, &[])),
        hook(SECRET, "key", "pre-install", &[]),
        ordinary("old"),
        hook(JOB, "a-done", "post-install", &[]),
        hook(JOB, "b-running", "post-install", &[]),
    ];
    bench.deliver(&first);
    bench.complete("a-done");
    bench.deliver(&first);
    assert_eq!(bench.upgrade(&[ordinary("new")]), "create new | delete a-done | delete old => settled");
    bench.complete("b-running");
    assert_eq!(bench.deliver(&[ordinary("new")]), "delete b-running => settled");
    assert_eq!(bench.remove(None), "delete widgets.example.com | delete new, delete key => settled");
}

#[test]
fn entries_that_do_not_tell_hooks_and_crds_apart_lose_neither() {
    let mut bench = Bench::new();
    let once = in_chart("templates", config_map("once", &[("reconcile-policy", "once")]));
    bench.deliver(&[in_chart("crds", manifest(CRD, &[])), hook(SECRET, "key", "pre-install", &[]), once]);
    *bench.inventory() =
        bench.inventory().iter().map(|it| Entry { hook: None, in_crds_folder: None, ..it.clone() }).collect();
    assert_eq!(bench.upgrade(&[ordinary("new")]), "create new | delete once => settled");
}

#[test]
fn a_crd_among_the_templates_is_pruned() {
    let mut bench = Bench::new();
    bench.deliver(&[in_chart("templates", manifest(CRD, &[])), ordinary("a")]);
    assert_eq!(bench.upgrade(&[ordinary("a")]), "delete widgets.example.com => settled");
}

#[test]
fn an_upgrade_runs_only_the_install_hooks_that_are_still_owed() {
    let mut bench = Bench::new();
    let chart = [
        hook(SECRET, "key", "pre-install", &[]),
        hook("v1 ConfigMap", "script", "pre-install", &[PURGED]),
        hook(JOB, "prepare", "pre-install", &[]),
        hook("v1 ConfigMap", "seed", "post-install", &[]),
    ];
    bench.deliver(&chart);
    bench.fail("prepare");
    let mut chart = chart.map(mended).to_vec();
    chart.push(hook(JOB, "newcomer", "pre-install", &[]));
    let waits = "wave -101: Job shop/prepare has not completed";
    assert_eq!(
        bench.upgrade(&chart),
        format!("replace script | create script | replace prepare | create prepare => {waits}")
    );
    assert_eq!(bench.upgrade(&chart), format!("=> {waits}"), "an unchanged one is left to finish");
    bench.complete("prepare");
    assert_eq!(bench.deliver(&chart), "delete script | create seed => settled");
    bench.objects.remove("key");
    assert_eq!(bench.upgrade(&chart), "=> settled");
}

#[test]
fn a_failed_install_hook_that_no_values_can_reach_is_passed_over() {
    let mut bench = Bench::new();
    let mut job = hook(JOB, "prepare", "pre-install", &[]);
    job["spec"] = json!({"secretName": "settings"});
    let settings = hook(SECRET, "settings", "pre-install", &[]);
    let chart = [settings.clone(), job.clone(), ordinary("a")];
    bench.deliver(&chart);
    bench.fail("prepare");
    bench.deliver(&chart);
    assert_eq!(bench.upgrade(&[mended(settings), job, ordinary("a")]), "create a => settled");
}

#[test]
fn a_failed_hook_is_replaced_whatever_its_policy() {
    let mut bench = Bench::new();
    let chart = [hook(JOB, "migrate", "pre-upgrade", &[("update-policy", "")])];
    bench.upgrade(&chart);
    bench.fail("migrate");
    assert!(bench.upgrade(&chart).starts_with("replace migrate | create migrate"));
}

#[test]
fn runs_of_one_weight_go_by_name_after_the_other_hooks_and_crds_and_namespaces_go_first() {
    let mut bench = Bench::new();
    let chart = [
        hook(JOB, "b", "pre-install", &[]),
        hook("v1 Pod", "a", "pre-install", &[]),
        hook("example.com/v1 Widget", "w", "pre-install", &[]),
        hook("v1 PersistentVolumeClaim", "z", "pre-install", &[]),
        in_chart("crds", manifest(CRD, &[])),
        in_chart("templates", manifest("v1 Namespace shop", &[])),
    ];
    assert!(
        bench
            .deliver(&chart)
            .starts_with("create shop | create widgets.example.com | create z | create w | create a =>")
    );
    bench.object("a")["status"] = conditions(&["Ready"]);
    bench.object("a")["status"]["phase"] = json!("Running");
    assert_eq!(bench.deliver(&chart), "=> wave -101: Pod shop/a has not completed");
    bench.object("a")["status"] = json!({"phase": "Succeeded"});
    assert!(bench.deliver(&chart).starts_with("create b =>"));
}

#[test]
fn members_of_one_name_take_turns_once_in_each_revision() {
    let mut bench = Bench::new();
    let chart = |action: &str| {
        let map = |when: &str, more| hook("v1 ConfigMap", "a", &format!("{when}-{action}"), more);
        [map("pre", &[PURGED]), ordinary("a"), map("post", &[])]
    };
    assert_eq!(bench.deliver(&chart("install")), "create a | delete a | create a | replace a | create a => settled");
    assert_eq!(bench.deliver(&chart("install")), "=> settled");
    assert_eq!(bench.upgrade(&chart("install")), "update a => settled");
    let [pre, main, _] = chart("upgrade");
    for _ in 0..2 {
        let chart = [pre.clone(), main.clone()];
        assert_eq!(bench.upgrade(&chart), "replace a | create a | delete a | create a => settled");
        assert_eq!(bench.deliver(&chart), "=> settled");
    }
}

#[test]
fn only_a_chart_may_repeat_an_object_and_only_unchanged_or_from_crds() {
    let bench = Bench::new();
    let crd = |folder| in_chart(folder, manifest(CRD, &[]));
    let origins = |manifests: &[Value]| {
        bench.check(manifests).map(|it| it.members.iter().map(|member| member.origin.clone()).collect::<Vec<_>>())
    };
    assert_eq!(origins(&[crd("charts/a/crds"), crd("crds")]).unwrap(), ["app/charts/a/crds/a.yaml"]);
    assert_eq!(origins(&[crd("templates"), crd("charts/a/crds")]).unwrap(), ["app/templates/a.yaml"]);
    assert_eq!(origins(&[ordinary("a"), ordinary("a")]).unwrap().len(), 1);
    assert!(origins(&[ordinary("a"), mended(ordinary("a"))]).is_err());
    assert!(origins(&[config_map("a", &[]), config_map("a", &[])]).is_err());
}

#[test]
fn skipped_hooks_are_neither_run_nor_pruned() {
    let mut bench = Bench::new();
    let chart = [hook(JOB, "migrate", "pre-upgrade", &[]), ordinary("a")];
    bench.upgrade(&chart);
    bench.complete("migrate");
    bench.deliver(&chart);
    bench.settings.skips_hooks = true;
    assert_eq!(bench.upgrade(&chart), "=> settled");
    assert_eq!(bench.inventory().len(), 2);
}

#[test]
fn a_claim_is_ready_while_its_class_waits_for_a_consumer() {
    for (class, node, is_ready) in [("late", None, true), ("late", Some("n"), false), ("eager", None, false)] {
        let mut bench = Bench::new();
        let mut claim = manifest("v1 PersistentVolumeClaim data", &[]);
        (claim["spec"], claim["status"]) = (json!({"storageClassName": class}), json!({"phase": "Pending"}));
        if let Some(node) = node {
            claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"] = json!(node);
        }
        assert_eq!(bench.deliver(&[claim]).ends_with("settled"), is_ready, "{class} {node:?}");
    }
}

#[test]
fn a_wish_to_keep_counts_on_the_object_and_on_the_owner() {
    let mut bench = Bench::new();
    let chart = [hook(SECRET, "key", "pre-upgrade", &[]), ordinary("dropped"), ordinary("plain")];
    let doomed = config_map("doomed", &[("delete-policy", "delete")]);
    bench.upgrade(&[&chart[..], std::slice::from_ref(&doomed)].concat());
    for name in ["key", "dropped"] {
        bench.object(name)["metadata"]["annotations"]["helm.sh/resource-policy"] = json!("keep");
    }
    assert_eq!(bench.upgrade(&[chart[0].clone(), chart[2].clone(), doomed]), "update key | release dropped => settled");
    bench.settings.delete = DeletePolicy::Orphan;
    assert_eq!(bench.remove(None), "release plain, release key | delete doomed => settled");
}

#[test]
fn a_post_delete_hook_still_finds_hooks_and_crds_and_a_strangers_instance_still_holds_up_the_deletion() {
    let mut bench = Bench::new();
    let mut sweep = in_chart("templates", manifest("batch/v1 Job sweep", &[]));
    sweep["metadata"]["annotations"] = json!({"helm.sh/hook": "post-delete", "tidewright.dev/hook": "post-delete"});
    let instance = hook("example.com/v1 Widget", "w", "post-install", &[]);
    let chart =
        [in_chart("crds", manifest(CRD, &[])), hook(SECRET, "key", "pre-install", &[]), ordinary("a"), instance, sweep];
    bench.deliver(&chart);
    let last = bench.desired(&chart);
    bench.plant(ObjectKey::new("example.com", "Widget", Some("elsewhere"), "theirs"), None);
    assert!(bench.remove(Some(&last)).starts_with("=> CustomResourceDefinition widgets.example.com is still in use"));
    bench.objects.remove("theirs");
    assert!(bench.remove(Some(&last)).starts_with("delete w | delete a | create sweep =>"));
    bench.complete("sweep");
    assert_eq!(bench.remove(Some(&last)), "delete widgets.example.com | delete sweep | delete key => settled");
}

#[test]
fn a_kept_instance_keeps_its_crd_from_the_crds_folder() {
    let mut bench = Bench::new();
    let kept = in_chart("templates", manifest("example.com/v1 Widget w", &[("delete-policy", "orphan")]));
    bench.deliver(&[in_chart("crds", manifest(CRD, &[])), kept, ordinary("a")]);
    assert_eq!(bench.remove(None), "release w | release widgets.example.com | delete a => settled");
}
