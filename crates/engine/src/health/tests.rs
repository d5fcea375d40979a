use serde_json::{Value, json};

use super::Readiness::{Current, Failed, InProgress, Terminating};
use super::*;
use crate::{ObjectKey, annotations};

fn health(kind: &str, object: &Value) -> Health {
    let (kind, group) = kind.split_once('.').unwrap_or((kind, ""));
    assess(&ObjectKey::new(group, kind, None, "x"), object)
}

fn with_conditions(conditions: &[(&str, &str, &str)]) -> Value {
    let list: Vec<_> = conditions.iter().map(|(t, s, r)| json!({"type": t, "status": s, "reason": r})).collect();
    json!({"status": {"conditions": list}})
}

/// Asserts that `ready` is current, and that each single change makes it wait.
fn each_change_waits(kind: &str, ready: Value, changes: &[(&str, Value)]) {
    assert_eq!(health(kind, &ready).readiness, Current, "{kind}");
    for (pointer, value) in changes {
        let mut object = ready.clone();
        *object.pointer_mut(pointer).unwrap() = value.clone();
        assert_eq!(health(kind, &object).readiness, InProgress, "{kind} with {pointer} = {value}");
    }
}

#[test]
fn a_workload_waits_for_each_of_its_counts() {
    let mut deployment =
        with_conditions(&[("Available", "True", ""), ("Progressing", "True", "NewReplicaSetAvailable")]);
    deployment["metadata"] = json!({"generation": 3});
    deployment["spec"] = json!({"replicas": 3, "progressDeadlineSeconds": 600});
    for field in ["observedGeneration", "replicas", "readyReplicas", "updatedReplicas", "availableReplicas"] {
        deployment["status"][field] = json!(3);
    }
    each_change_waits(
        "Deployment.apps",
        deployment,
        &[
            ("/status/observedGeneration", json!(2)),
            ("/status/replicas", json!(4)),
            ("/status/readyReplicas", json!(2)),
            ("/status/updatedReplicas", json!(2)),
            ("/status/availableReplicas", json!(2)),
            ("/status/conditions/0/status", json!("False")),
            ("/status/conditions/1/reason", json!("ReplicaSetUpdated")),
        ],
    );
    each_change_waits(
        "StatefulSet.apps",
        json!({"status": {"replicas": 1, "readyReplicas": 1, "currentReplicas": 1, "currentRevision": "a", "updateRevision": "a"}}),
        &[
            ("/status/replicas", json!(2)),
            ("/status/currentReplicas", json!(0)),
            ("/status/updateRevision", json!("b")),
        ],
    );
    each_change_waits(
        "StatefulSet.apps",
        json!({"spec": {"replicas": 3, "updateStrategy": {"rollingUpdate": {"partition": 2}}},
               "status": {"replicas": 3, "readyReplicas": 3, "updatedReplicas": 1}}),
        &[("/status/updatedReplicas", json!(0)), ("/status/readyReplicas", json!(2))],
    );
    each_change_waits(
        "DaemonSet.apps",
        json!({"metadata": {"generation": 1}, "status": {"observedGeneration": 1, "desiredNumberScheduled": 2,
               "currentNumberScheduled": 2, "updatedNumberScheduled": 2, "numberAvailable": 2, "numberReady": 2}}),
        &[
            ("/status/observedGeneration", Value::Null),
            ("/status/currentNumberScheduled", json!(1)),
            ("/status/updatedNumberScheduled", json!(1)),
            ("/status/numberAvailable", json!(1)),
            ("/status/numberReady", json!(1)),
        ],
    );
    each_change_waits(
        "ReplicaSet.apps",
        json!({"status": {"replicas": 1, "readyReplicas": 1, "fullyLabeledReplicas": 1, "availableReplicas": 1, "conditions": []}}),
        &[
            ("/status/replicas", json!(2)),
            ("/status/fullyLabeledReplicas", json!(0)),
            ("/status/conditions", json!([{"type": "ReplicaFailure", "status": "True"}])),
        ],
    );
}

#[test]
fn each_kind_is_judged_by_its_own_rule() {
    let crd = "CustomResourceDefinition.apiextensions.k8s.io";
    let looping = json!({"status": {"containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}});
    let cases = [
        ("Deployment.apps", with_conditions(&[("Progressing", "False", "ProgressDeadlineExceeded")]), Failed),
        ("StatefulSet.apps", json!({"spec": {"updateStrategy": {"type": "OnDelete"}}}), InProgress),
        ("Job.batch", json!({"status": {"startTime": "2026-01-01T00:00:00Z"}}), InProgress),
        ("Job.batch", with_conditions(&[("Complete", "True", "")]), Current),
        ("Job.batch", with_conditions(&[("Failed", "True", "")]), Failed),
        ("Pod", json!({"status": {"phase": "Succeeded"}}), Current),
        ("Pod", json!({"status": {"phase": "Running"}}), InProgress),
        ("Pod", json!({"status": {"phase": "Failed"}}), Failed),
        ("Pod", looping, Failed),
        ("PersistentVolumeClaim", json!({"status": {"phase": "Pending"}}), InProgress),
        ("PersistentVolumeClaim", json!({"status": {"phase": "Bound"}}), Current),
        ("Service", json!({"spec": {"type": "LoadBalancer"}}), InProgress),
        ("Service", json!({"spec": {"type": "LoadBalancer", "clusterIP": "127.1.0.2"}}), Current),
        (crd, with_conditions(&[("NamesAccepted", "True", ""), ("Established", "False", "Installing")]), InProgress),
        (crd, with_conditions(&[("NamesAccepted", "False", "KindConflict")]), Failed),
        (crd, with_conditions(&[("NamesAccepted", "True", ""), ("Established", "True", "")]), Current),
        ("APIService.apiregistration.k8s.io", json!({}), InProgress),
        ("CronJob.batch", with_conditions(&[("Ready", "False", "")]), Current),
        ("Widget.example.com", json!({}), Current),
        ("Widget.example.com", with_conditions(&[("Ready", "False", "")]), InProgress),
        ("Widget.example.com", with_conditions(&[("Ready", "True", ""), ("Reconciling", "True", "")]), InProgress),
        ("Widget.example.com", with_conditions(&[("Stalled", "True", ""), ("Reconciling", "True", "")]), Failed),
        ("ConfigMap", json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}), Terminating),
    ];
    for (kind, object, expected) in cases {
        assert_eq!(health(kind, &object).readiness, expected, "{kind} {object}");
    }
}

#[test]
fn what_will_not_roll_is_ready_with_a_note_but_never_with_too_few_ready_pods() {
    let replicas = json!({"replicas": 2, "readyReplicas": 2, "availableReplicas": 2, "updatedReplicas": 1});
    let pods = json!({"observedGeneration": 1, "desiredNumberScheduled": 2, "currentNumberScheduled": 2,
                      "numberReady": 2, "numberAvailable": 2});
    let on_delete = json!({"replicas": 2, "updateStrategy": {"type": "OnDelete"}});
    let partitioned = json!({"replicas": 2, "updateStrategy": {"rollingUpdate": {"partition": 1}}});
    let suspended = json!({"active": 0, "conditions": [{"type": "Suspended", "status": "True"}]});
    let cases = [
        ("Deployment.apps", json!({"replicas": 2, "paused": true}), &replicas, "readyReplicas", "it is paused"),
        ("StatefulSet.apps", on_delete.clone(), &replicas, "readyReplicas", "only when they are deleted"),
        ("StatefulSet.apps", partitioned, &replicas, "readyReplicas", "partition of 1"),
        ("DaemonSet.apps", on_delete, &pods, "numberReady", "has 0 of 2 Pods updated"),
        ("Job.batch", json!({"suspend": true}), &suspended, "active", "is suspended"),
        ("Job.batch", json!({"parallelism": 0}), &json!({"active": 0}), "active", "parallelism of 0"),
    ];
    for (kind, spec, status, count, note) in cases {
        let object = json!({"metadata": {"generation": 1}, "spec": spec, "status": status});
        assert!(health(kind, &object).detail.contains(note), "{kind}: {:?}", health(kind, &object));
        each_change_waits(kind, object, &[(&format!("/status/{count}"), json!(1))]);
    }
    let queued = json!({"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "a"}}, "spec": {"suspend": true}, "status": suspended});
    assert_eq!(health("Job.batch", &queued).readiness, InProgress);
    let cron_job = health("CronJob.batch", &json!({"spec": {"suspend": true}}));
    assert_eq!(cron_job, Health::resting("is suspended, and starts no Job"));
}

#[test]
fn an_unschedulable_pod_fails_after_fifteen_seconds() {
    let mut pod = with_conditions(&[("PodScheduled", "False", "Unschedulable")]);
    pod["metadata"] = json!({"creationTimestamp": "2026-01-01T00:00:00Z"});
    let health = health("Pod", &pod);
    assert_eq!(health.at("2026-01-01T00:00:14Z".parse().unwrap()), InProgress);
    assert_eq!(health.at("2026-01-01T00:00:15Z".parse().unwrap()), Failed);
}

#[test]
fn hints_demand_what_the_status_lacks() {
    let judge = |hint: &str, status: Value| {
        let metadata = json!({"generation": 2, "annotations": {annotations::STATUS_HINT: hint}});
        health("Widget.example.com", &json!({"metadata": metadata, "status": status})).readiness
    };
    let ready = |generation: i64| json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": generation}]});
    assert_eq!(judge("hasObservedGeneration", json!({})), InProgress);
    assert_eq!(judge("has-observed-generation", ready(1)), InProgress);
    assert_eq!(judge("has-observed-generation", ready(2)), Current);
    assert_eq!(judge("has-ready-condition", json!({})), InProgress);
    assert_eq!(judge("has-ready-condition, conditions=Ready", ready(2)), Current);
    assert_eq!(judge("conditions=Ready;Synced", ready(2)), InProgress);
    for bad in ["has-ready-condition=yes", "conditions", "is-fine"] {
        assert!(Hints::parse(bad).is_err(), "{bad}");
    }
}

fn by_default(status: Value) -> Health {
    let object = json!({"metadata": {"generation": 2}, "spec": {"replicas": 2}, "status": status});
    Judge::default().assess(&ObjectKey::new("example.com", "Widget", None, "x"), &object, true)
}

#[test]
fn the_general_rule_reads_conditions_of_either_polarity() {
    for (conditions, expected) in [
        (&[("Available", "False", "")][..], InProgress),
        (&[("Degraded", "True", "")], InProgress),
        (&[("Degraded", "Unknown", "")], Current),
        (&[("NotReady", "False", "")], Current),
        (&[("NoErrors", "True", "")], Current),
        (&[("NoErrors", "False", "")], InProgress),
        (&[("ReconcileError", "True", "")], InProgress),
        (&[("UpgradeAvailable", "False", ""), ("Active", "False", "")], Current),
        (&[("BackupReady", "False", "")], InProgress),
        (&[("BackupReady", "False", ""), ("Ready", "True", "")], Current),
        (&[("Synced", "False", ""), ("Ready", "True", "")], InProgress),
        (&[("Available", "False", ""), ("Available", "True", "")], Current),
        (&[("Progressing", "True", "NewReplicaSetAvailable")], Current),
        (&[("Progressing", "True", "ReplicaSetUpdated")], InProgress),
        (&[("Progressing", "False", "ProgressDeadlineExceeded")], InProgress),
        (&[("Progressing", "False", "AsExpected")], Current),
        (&[("Stalled", "True", "")], Failed),
    ] {
        assert_eq!(by_default(with_conditions(conditions)["status"].take()).readiness, expected, "{conditions:?}");
    }
}

#[test]
fn the_general_rule_reads_generations_and_words() {
    for (status, expected) in [
        (json!({"observedGeneration": "1"}), InProgress),
        (json!({"observedGeneration": "2"}), Current),
        (json!({"observedGeneration": "7574994"}), Current),
        (json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]}), InProgress),
        (json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 0}]}), Current),
        (json!({"conditions": [{"type": "Ready", "status": true}], "phase": "Scaling"}), Current),
        (json!({"conditions": [{"type": "Ready", "status": "true"}], "phase": "Failed"}), InProgress),
        (json!({"conditions": [{"type": "Ready", "status": false}]}), InProgress),
        (json!({"phase": "Running"}), Current),
        (json!({"phase": "Failed"}), InProgress),
        (json!({"phase": "ProvisioningSucceeded"}), Current),
        (json!({"state": "IN_PROGRESS"}), InProgress),
        (json!({"state": "notReady"}), InProgress),
        (json!({"state": "no errors"}), Current),
        (json!({"lastBackupStatus": "Failed"}), Current),
        (json!({"readyReplicas": 1}), InProgress),
    ] {
        assert_eq!(by_default(status.clone()).readiness, expected, "{status}");
    }
}

#[test]
fn only_a_promised_status_is_waited_for_and_only_for_a_while() {
    let new = json!({"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"}});
    for (group, kind, is_promised, at_first) in [
        ("example.com", "Widget", true, InProgress),
        ("example.com", "Widget", false, Current),
        ("networking.k8s.io", "Ingress", true, Current),
        ("monitoring.coreos.com", "ServiceMonitor", true, Current),
        ("monitoring.coreos.com", "Prometheus", false, InProgress),
    ] {
        let health = Judge::default().assess(&ObjectKey::new(group, kind, None, "x"), &new, is_promised);
        let at = |second| health.at(format!("2026-01-01T00:00:{second}Z").parse().unwrap());
        assert_eq!((at(29), at(30)), (at_first, Current), "{kind}");
    }
}
