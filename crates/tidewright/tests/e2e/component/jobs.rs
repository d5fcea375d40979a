//! Purging, and Jobs that run once.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

use super::assert_order;

fn runs(scene: &Scene) -> usize {
    scene.member_writes().iter().filter(|write| write.ends_with("jobs/migrate") && !write.starts_with("delete")).count()
}

#[test]
fn an_object_is_purged_at_the_end_of_the_wave_that_its_purge_order_names() {
    let scene = Scene::shared("purge");
    let manifests = [
        job("migrate").set("apply-order", -5).set("purge-order", -1),
        config_map("scaffold", "1").set("apply-order", -5).set("purge-order", 0),
        config_map("middle", "1"),
        config_map("last", "1").set("apply-order", 1).set("purge-order", 100),
    ];
    let component = scene.deliver("app", json!({}), &manifests);
    let order = [
        "patch jobs",
        "delete jobs",
        "patch configmaps/middle",
        "delete configmaps/scaffold",
        "patch configmaps/last",
        "delete configmaps/last",
    ];
    assert_order(&scene.member_writes(), &order);
    assert!(!scene.exists("Job", "migrate"));
    assert_eq!(entry(&component, "migrate")["phase"], "Completed");
    assert!(entry(&component, "migrate")["status"].is_null());
    assert_eq!(message(&component), "1 object is ready, 3 completed");
}

#[test]
fn a_purged_job_runs_again_only_when_its_manifest_changes() {
    let scene = Scene::shared("rerun");
    let migrate = job("migrate").set("purge-order", 0);
    scene.deliver("app", json!({}), &[migrate.clone(), config_map("a", "1")]);
    scene.upgrade("app", &[migrate.clone(), config_map("a", "2")]);
    assert_eq!(runs(&scene), 1);
    scene.upgrade("app", &[migrate.with("/spec/template/spec/containers/0/image", "app:2"), config_map("a", "2")]);
    assert_eq!(runs(&scene), 2);
}

#[test]
fn the_next_wave_waits_until_a_purged_object_is_gone() {
    let scene = Scene::shared("purge-wait");
    let sticky =
        config_map("sticky", "1").set("purge-order", 0).with("/metadata/finalizers", json!(["example.com/hold"]));
    scene.start("app", json!({}), &[sticky, config_map("next", "1").set("apply-order", 1)]);
    let component = scene.await_state("app", "Processing", "purge after wave 0: ConfigMap $NS/sticky is terminating");
    assert_eq!(entry(&component, "sticky")["phase"], "Completing");
    assert!(!scene.exists("ConfigMap", "next"));
    scene.set_finalizers("ConfigMap", "sticky", &[]);
    scene.await_ready("app");
}

#[test]
fn a_finished_job_is_not_run_again_when_it_disappears() {
    let scene = Scene::shared("ttl");
    let manifests = [
        job("migrate").with("/spec/ttlSecondsAfterFinished", 0),
        job("other"),
        config_map("next", "1").set("apply-order", 1),
    ];
    scene.deliver("app", json!({"requeueInterval": "200ms"}), &manifests);
    scene.await_gone("Job", "migrate");
    scene.delete("Job", "other");
    let_time_pass();
    assert_eq!(runs(&scene), 1);
    assert!(!scene.exists("Job", "other"));
    scene.await_ready("app");
}

#[test]
fn a_job_that_is_deleted_while_it_runs_is_created_again() {
    let scene = Scene::shared("unfinished");
    scene.start("app", json!({}), &[job("migrate").held().with("/spec/ttlSecondsAfterFinished", 0)]);
    scene.await_state("app", "Processing", "Job $NS/migrate has not completed");
    let first = scene.get("Job", "migrate");
    scene.delete("Job", "migrate");
    scene.await_that("Job", "migrate", |job| uid(job) != uid(&first));
}

#[test]
fn a_failed_job_is_reported_when_seen_and_holds_up_later_waves() {
    let scene = Scene::shared("failed-job");
    let migrate = job("migrate").set("purge-order", 0).set("update-policy", "recreate");
    scene.start("app", json!({}), &[migrate.clone().failing(), config_map("next", "1").set("apply-order", 1)]);
    let component = scene.await_state("app", "Error", "wave 0: Job $NS/migrate failed");
    assert_eq!((reason(&component), &entry(&component, "migrate")["status"]), ("Error", &json!("Failed")));
    assert!(scene.exists("Job", "migrate") && !scene.exists("ConfigMap", "next"));
    scene.upgrade("app", &[migrate, config_map("next", "1").set("apply-order", 1)]);
}

#[test]
fn a_failed_job_that_removed_itself_stays_failed_until_a_new_revision() {
    let scene = Scene::shared("failed-ttl");
    scene.start("app", json!({}), &[job("migrate").failing().with("/spec/ttlSecondsAfterFinished", 0)]);
    scene.await_state("app", "Error", "Job $NS/migrate failed and was removed");
    assert_eq!(runs(&scene), 1);
    scene.patch("Component", "app", json!({"metadata": {"annotations": {"example.com/retry": "1"}}}));
    eventually("a second run", || (runs(&scene) == 2).then_some(()).ok_or(String::new()));
}

#[test]
fn a_failed_rollout_is_reported_when_seen() {
    let scene = Scene::shared("failed-rollout");
    scene.start("app", json!({}), &[deployment("api", 1).failing().with("/spec/progressDeadlineSeconds", 1)]);
    scene.await_state("app", "Error", "wave 0: Deployment $NS/api exceeded its progress deadline");
    scene.await_event("Error", "exceeded its progress deadline");
}

#[test]
fn a_refused_revision_leaves_the_failure_of_a_job_on_record() {
    let scene = Scene::shared("refused-failure");
    scene.deliver("other", json!({}), &[config_map("taken", "1")]);
    scene.start("app", json!({}), &[job("task").failing()]);
    scene.await_state("app", "Error", "Job $NS/task failed");
    scene.delete("Job", "task");
    let failed = entry(&scene.await_state("app", "Error", "failed and was removed"), "task").clone();
    scene.publish("app", &[job("task").failing(), config_map("taken", "2")]);
    assert_eq!(entry(&scene.await_state("app", "Error", "is owned by"), "task"), &failed);
    scene.publish("app", &[job("task").failing(), config_map("free", "2")]);
    scene.await_exists("Job", "task");
}
