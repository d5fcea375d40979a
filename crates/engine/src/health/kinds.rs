//! The readiness rule of each kind.

use jiff::SignedDuration;
use serde_json::Value;

use super::conditions::{awaiting, condition, explanation, is_true};
use super::{Health, Hints, Readiness};
use crate::ObjectKey;

/// The scheduler may call a new Pod unschedulable for a moment, while its volumes are being bound.
const SCHEDULING_GRACE: SignedDuration = SignedDuration::from_secs(15);

/// Kueue suspends the Jobs with this label, and resumes them when their turn comes.
const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";
const ON_DELETE: &str = "the others are replaced only when they are deleted";

/// A rule returns early with whatever is not yet as it should be, or with the reason why it will stay so.
type Rule = Result<(), Health>;

pub(super) fn assess(key: &ObjectKey, object: &Value, hints: &Hints) -> Health {
    let rule = match (&*key.group, &*key.kind) {
        ("apps", "Deployment") => deployment(object),
        ("apps", "StatefulSet") => stateful_set(object),
        ("apps", "DaemonSet") => daemon_set(object),
        ("apps", "ReplicaSet") => replica_set(object),
        ("batch", "Job") => job(object),
        ("", "Pod") => pod(object),
        ("", "PersistentVolumeClaim") => require(object["status"]["phase"] == "Bound", "is not bound"),
        ("", "Service") => {
            let has_address = object["spec"]["clusterIP"].as_str().is_some_and(|ip| !ip.is_empty());
            require(object["spec"]["type"] != "LoadBalancer" || has_address, "has no cluster IP")
        }
        ("batch", "CronJob") if object["spec"]["suspend"] == true => {
            Err(Health::resting("is suspended, and starts no Job"))
        }
        ("", "ConfigMap" | "Secret") | ("batch", "CronJob") | ("policy", "PodDisruptionBudget") => Ok(()),
        _ if key.is_crd() => crd(object),
        _ if key.is_api_service() => require_condition(object, "Available"),
        _ if hints.has_ready_condition || condition(object, "Ready").is_some() => require_condition(object, "Ready"),
        _ => Ok(()),
    };
    match rule {
        Err(health) if health.is_ailing() => Health { edition: edition(key, object).map(Into::into), ..health },
        rule => rule.err().unwrap_or(Health::CURRENT),
    }
}

fn edition<'a>(key: &ObjectKey, object: &'a Value) -> Option<&'a str> {
    let annotations = &object["metadata"]["annotations"];
    match (&*key.group, &*key.kind) {
        ("apps", "Deployment") => annotations["deployment.kubernetes.io/revision"].as_str(),
        ("apps", "DaemonSet") => annotations["deprecated.daemonset.template.generation"].as_str(),
        ("apps", "StatefulSet") => object["status"]["updateRevision"].as_str(),
        _ => None,
    }
}

/// Many clusters never give it one, so this holds nothing up.
pub(super) fn lacks_address(key: &ObjectKey, object: &Value) -> bool {
    key.is("", "Service")
        && object["spec"]["type"] == "LoadBalancer"
        && object["status"]["loadBalancer"]["ingress"][0].is_null()
}

pub(crate) fn outcome(key: &ObjectKey, object: &Value) -> Option<Readiness> {
    let (succeeded, failed) = match (&*key.group, &*key.kind) {
        ("batch", "Job") => (is_true(object, "Complete"), is_true(object, "Failed")),
        // A Pod that is deleted while it runs ends as `Failed`, which says nothing about its work.
        ("", "Pod") if object["metadata"]["deletionTimestamp"].is_null() => {
            (object["status"]["phase"] == "Succeeded", object["status"]["phase"] == "Failed")
        }
        _ => return None,
    };
    if succeeded { Some(Readiness::Current) } else { failed.then_some(Readiness::Failed) }
}

fn require(holds: bool, detail: &str) -> Rule {
    if holds { Ok(()) } else { Err(Health::waiting(detail)) }
}

fn require_condition(object: &Value, name: &str) -> Rule {
    if is_true(object, name) { Ok(()) } else { Err(awaiting(object, name)) }
}

fn count(object: &Value, field: &str) -> i64 {
    object["status"][field].as_i64().unwrap_or(0)
}

fn wanted_replicas(object: &Value) -> i64 {
    object["spec"]["replicas"].as_i64().unwrap_or(1)
}

fn reach(object: &Value, field: &str, wanted: i64, what: &str) -> Rule {
    let have = count(object, field);
    if have >= wanted { Ok(()) } else { Err(Health::waiting(format!("has {have} of {wanted} {what}"))) }
}

/// For a workload whose controller leaves old Pods alone.
fn rest_short_of(object: &Value, field: &str, wanted: i64, what: &str, reason: &str) -> Rule {
    reach(object, field, wanted, what).map_err(|short| Health::resting(format!("{}; {reason}", short.detail)))
}

fn no_surplus(object: &Value, wanted: i64) -> Rule {
    match count(object, "replicas").saturating_sub(wanted) {
        ..=0 => Ok(()),
        surplus => Err(Health::waiting(format!("has {surplus} old replicas left to stop"))),
    }
}

fn no_replica_failure(object: &Value) -> Rule {
    match condition(object, "ReplicaFailure").filter(|failure| failure["status"] == "True") {
        Some(failure) => Err(Health::waiting(format!("cannot create its Pods{}", explanation(failure)))),
        None => Ok(()),
    }
}

fn deployment(object: &Value) -> Rule {
    let progressing = condition(object, "Progressing").unwrap_or(&Value::Null);
    if progressing["reason"] == "ProgressDeadlineExceeded" {
        return Err(Health::failed(format!("exceeded its progress deadline{}", explanation(progressing))));
    }
    let wanted = wanted_replicas(object);
    let is_paused = object["spec"]["paused"] == true;
    let has_rolled = !object["metadata"]["annotations"]["deployment.kubernetes.io/revision"].is_null();
    if is_paused
        && !has_rolled
        && progressing["reason"] == "DeploymentPaused"
        && count(object, "replicas") < wanted.min(1)
    {
        return Err(Health::failed(
            "is paused before its first rollout, so it gets no Pods until spec.paused is false",
        ));
    }
    reach(object, "readyReplicas", wanted, "replicas ready")
        .or_else(|short| no_replica_failure(object).and(Err(short)))?;
    if is_paused {
        reach(object, "availableReplicas", wanted, "replicas available")?;
        rest_short_of(object, "updatedReplicas", wanted, "replicas updated", "it is paused")?;
        return Err(Health::resting("is paused"));
    }
    reach(object, "replicas", wanted, "replicas")?;
    reach(object, "updatedReplicas", wanted, "replicas updated")?;
    no_surplus(object, wanted)?;
    reach(object, "availableReplicas", count(object, "updatedReplicas"), "replicas available")?;
    require_condition(object, "Available")?;
    let has_deadline = object["spec"]["progressDeadlineSeconds"].as_i64().is_some_and(|s| s != i64::from(i32::MAX));
    let rolled_out = progressing["status"] == "True" && progressing["reason"] == "NewReplicaSetAvailable";
    require(rolled_out || !has_deadline, "is still rolling out")
}

fn stateful_set(object: &Value) -> Rule {
    let strategy = &object["spec"]["updateStrategy"];
    let wanted = wanted_replicas(object);
    reach(object, "readyReplicas", wanted, "replicas ready")?;
    reach(object, "replicas", wanted, "replicas")?;
    no_surplus(object, wanted)?;
    if strategy["type"] == "OnDelete" {
        return rest_short_of(object, "updatedReplicas", wanted, "replicas updated", ON_DELETE);
    }
    if let Some(partition) = strategy["rollingUpdate"]["partition"].as_i64() {
        reach(object, "updatedReplicas", wanted.saturating_sub(partition), "replicas updated")?;
        let reason = format!("its partition of {partition} holds back the others");
        return rest_short_of(object, "updatedReplicas", wanted, "replicas updated", &reason);
    }
    reach(object, "currentReplicas", wanted, "replicas current")?;
    require(object["status"]["currentRevision"] == object["status"]["updateRevision"], "is still rolling out")
}

fn daemon_set(object: &Value) -> Rule {
    let seen = [
        &object["metadata"]["generation"],
        &object["status"]["observedGeneration"],
        &object["status"]["desiredNumberScheduled"],
    ];
    require(seen.iter().all(|value| value.is_i64()), "has not been seen by its controller")?;
    let wanted = count(object, "desiredNumberScheduled");
    reach(object, "numberReady", wanted, "Pods ready")?;
    reach(object, "currentNumberScheduled", wanted, "Pods scheduled")?;
    if object["spec"]["updateStrategy"]["type"] == "OnDelete" {
        reach(object, "numberAvailable", wanted, "Pods available")?;
        return rest_short_of(object, "updatedNumberScheduled", wanted, "Pods updated", ON_DELETE);
    }
    reach(object, "updatedNumberScheduled", wanted, "Pods updated")?;
    reach(object, "numberAvailable", wanted, "Pods available")
}

fn replica_set(object: &Value) -> Rule {
    let wanted = wanted_replicas(object);
    no_replica_failure(object)?;
    reach(object, "readyReplicas", wanted, "replicas ready")?;
    reach(object, "fullyLabeledReplicas", wanted, "replicas labelled")?;
    reach(object, "availableReplicas", wanted, "replicas available")?;
    no_surplus(object, wanted)
}

fn job(object: &Value) -> Rule {
    match condition(object, "Failed").filter(|failed| failed["status"] == "True") {
        Some(failed) => Err(Health::failed(format!("failed{}", explanation(failed)))),
        None if is_true(object, "Complete") => Ok(()),
        None => Err(idle_job(object).unwrap_or_else(|| Health::waiting("has not completed"))),
    }
}

fn idle_job(object: &Value) -> Option<Health> {
    let spec = &object["spec"];
    if count(object, "active") > 0 || !object["metadata"]["labels"][QUEUE_LABEL].is_null() {
        None
    } else if spec["suspend"] == true {
        is_true(object, "Suspended").then(|| Health::resting("is suspended, and has not completed"))
    } else {
        (spec["parallelism"] == 0 && spec["completions"] != 0)
            .then(|| Health::resting("has a parallelism of 0, and has not completed"))
    }
}

fn pod(object: &Value) -> Rule {
    let status = &object["status"];
    match status["phase"].as_str() {
        Some("Succeeded") => return Ok(()),
        Some("Failed") => return Err(Health::failed(format!("failed{}", explanation(status)))),
        Some("Running") if is_true(object, "Ready") => return Ok(()),
        _ => {}
    }
    let mut containers =
        ["initContainerStatuses", "containerStatuses"].iter().filter_map(|f| status[f].as_array()).flatten();
    if let Some(looping) = containers.find(|container| container["state"]["waiting"]["reason"] == "CrashLoopBackOff") {
        return Err(Health::failed(format!("has container {} in CrashLoopBackOff", looping["name"])));
    }
    match condition(object, "PodScheduled").filter(|scheduled| scheduled["reason"] == "Unschedulable") {
        Some(scheduled) => Err(Health::waiting(format!("cannot be scheduled{}", explanation(scheduled)))
            .for_the_first(SCHEDULING_GRACE, object)),
        None => Err(Health::waiting("is not ready")),
    }
}

fn crd(object: &Value) -> Rule {
    let refused = |name| condition(object, name).filter(|c| c["status"] == "False" && c["reason"] != "Installing");
    if let Some(refusal) = refused("NamesAccepted").or_else(|| refused("Established")) {
        return Err(Health::failed(format!("was not accepted{}", explanation(refusal))));
    }
    require_condition(object, "Established")?;
    require_condition(object, "NamesAccepted")
}
