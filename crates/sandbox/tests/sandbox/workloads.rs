//! The simulated node, together with the real controllers. A real node must give the same results, so each Pod has a
//! command that does what its annotations say.

use std::time::{Duration, Instant};

use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, StatefulSet};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Namespace, PersistentVolume, PersistentVolumeClaim, Pod, Service};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::Api;
use kube::api::{DeleteParams, Patch};
use serde_json::{Value, json};
use tidewright_sandbox::{DELAY_ANNOTATION, FAIL_ANNOTATION, HOLD_ANNOTATION};

use crate::{SHARED, Space, create, eventually, is_real, reaches, shows};

pub const IMAGE: &str = "example.com/busybox:1";
const WAITING_REASON: &str = "/status/containerStatuses/0/state/waiting/reason";

fn pod(name: &str, annotations: Value) -> Value {
    let seconds = annotations[DELAY_ANNOTATION].as_str().and_then(|delay| delay.strip_suffix('s')).unwrap_or("0");
    let work = if annotations[FAIL_ANNOTATION].is_null() { "touch /tmp/ready; sleep 3600 & wait" } else { "exit 1" };
    let mut container = json!({"name": "main", "image": IMAGE});
    container["command"] = json!(["sh", "-c", format!("trap exit TERM; sleep {seconds} & wait; {work}")]);
    if !annotations[DELAY_ANNOTATION].is_null() {
        container["readinessProbe"] = json!({"exec": {"command": ["test", "-e", "/tmp/ready"]}, "periodSeconds": 1});
    }
    json!({
        "metadata": {"name": name, "labels": {"app": name}, "annotations": annotations},
        "spec": {"containers": [container], "terminationGracePeriodSeconds": 1},
    })
}

/// One that is meant to end.
fn task(name: &str, restart_policy: &str, annotations: Value) -> Value {
    let mut pod = pod(name, annotations);
    let container = &mut pod["spec"]["containers"][0];
    container["readinessProbe"].take();
    container["command"][2] = container["command"][2].as_str().unwrap().replace("; sleep 3600 & wait", "").into();
    pod["spec"]["restartPolicy"] = restart_policy.into();
    pod
}

fn workload(name: &str) -> Value {
    json!({"metadata": {"name": name}, "spec": {"selector": {"matchLabels": {"app": name}}, "template": pod(name, json!({}))}})
}

fn job(name: &str, annotations: Value) -> Value {
    let template = task(name, "Never", annotations);
    json!({"metadata": {"name": name}, "spec": {"backoffLimit": 0, "template": template}})
}

async fn becomes_ready(pods: &Api<Pod>, name: &str) {
    reaches(pods, name, "/status/containerStatuses/0/ready", json!(true)).await;
}

#[tokio::test]
async fn a_deployment_becomes_ready_gets_endpoints_and_is_collected() {
    let space = Space::new("deployment").await;
    let deployments = space.api::<Deployment>();
    let mut web = workload("web");
    web["spec"]["replicas"] = 3.into();
    create(&deployments, web).await;
    let service = json!({"metadata": {"name": "web"}, "spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}});
    create(&space.api::<Service>(), service).await;
    reaches(&deployments, "web", "/status/availableReplicas", json!(3)).await;

    let slices = space.api::<EndpointSlice>();
    eventually("the Service has a ready endpoint", async || {
        let slices = json!(slices.list(&Default::default()).await.unwrap().items);
        slices[0]["endpoints"][0]["conditions"]["ready"] == true
    })
    .await;

    deployments.delete("web", &DeleteParams::background()).await.unwrap();
    let pods = space.api::<Pod>();
    eventually("the Pods are gone", async || pods.list(&Default::default()).await.unwrap().items.is_empty()).await;
}

#[tokio::test]
async fn a_daemon_set_has_one_ready_pod() {
    let daemons = Space::new("daemon").await.api::<DaemonSet>();
    create(&daemons, workload("agent")).await;
    reaches(&daemons, "agent", "/status/numberReady", json!(1)).await;
}

#[tokio::test]
async fn a_stateful_set_gets_a_volume_that_goes_with_its_namespace() {
    let space = Space::new("stateful").await;
    let mut database = workload("db");
    database["spec"]["volumeClaimTemplates"] = json!([{
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    }]);
    create(&space.api::<StatefulSet>(), database).await;
    reaches(&space.api::<StatefulSet>(), "db", "/status/readyReplicas", json!(1)).await;
    let claims = space.api::<PersistentVolumeClaim>();
    reaches(&claims, "data-db-0", "/status/phase", json!("Bound")).await;
    let volume = claims.get("data-db-0").await.unwrap().spec.unwrap().volume_name.unwrap();
    let volumes = Api::<PersistentVolume>::all(SHARED.client());
    reaches(&volumes, &volume, "/status/phase", json!("Bound")).await;

    let namespaces = Api::<Namespace>::all(SHARED.client());
    namespaces.delete("stateful", &DeleteParams::default()).await.unwrap();
    reaches(&namespaces, "stateful", "", Value::Null).await;
    reaches(&volumes, &volume, "", Value::Null).await;
}

#[tokio::test]
async fn jobs_succeed_fail_on_request_and_expire() {
    let jobs = Space::new("jobs").await.api::<Job>();
    create(&jobs, job("good", json!({}))).await;
    create(&jobs, job("bad", json!({FAIL_ANNOTATION: "true"}))).await;
    reaches(&jobs, "good", "/status/conditions/1/type", json!("Complete")).await;
    reaches(&jobs, "bad", "/status/conditions/1/type", json!("Failed")).await;

    let expire = Patch::Merge(json!({"spec": {"ttlSecondsAfterFinished": 0}}));
    jobs.patch("good", &Default::default(), &expire).await.unwrap();
    reaches(&jobs, "good", "", Value::Null).await;
}

#[tokio::test]
async fn an_unfinished_job_can_be_deleted_in_the_foreground() {
    let jobs = Space::new("unfinished").await.api::<Job>();
    create(&jobs, job("slow", json!({DELAY_ANNOTATION: "3000s"}))).await;
    reaches(&jobs, "slow", "/status/active", json!(1)).await;
    jobs.delete("slow", &DeleteParams::foreground()).await.unwrap();
    reaches(&jobs, "slow", "", Value::Null).await;
}

#[tokio::test]
async fn a_delayed_pod_is_not_ready_before_its_time() {
    let pods = Space::new("delay").await.api::<Pod>();
    let before = Instant::now();
    create(&pods, pod("slow", json!({DELAY_ANNOTATION: "2s"}))).await;
    becomes_ready(&pods, "slow").await;
    assert!(before.elapsed() >= Duration::from_secs(2));
}

/// What controllers and users read from a Pod's status, without times, addresses and messages.
fn outline(pod: &Value) -> Value {
    let (status, text) = (&pod["status"], |value: &Value| value.as_str().unwrap_or_default().to_owned());
    let each = |list: &str| status[list].as_array().into_iter().flatten();
    let condition = |it: &Value| format!("{}={} {}", text(&it["type"]), text(&it["status"]), text(&it["reason"]));
    let mut conditions: Vec<_> = each("conditions").map(|it| condition(it).trim_end().to_owned()).collect();
    conditions.sort();
    let container = |it: &Value| {
        let (state, details) = it["state"].as_object().and_then(|state| state.iter().next())?;
        let flags = [
            ("ready", it["ready"] == true),
            ("started", it["started"] == true),
            ("restarted", it["restartCount"] != 0),
        ];
        let words = [state.clone(), text(&details["reason"])].into_iter();
        let words = words.chain(details["exitCode"].as_i64().map(|code| code.to_string()));
        let words = words.chain(it["lastState"]["terminated"]["exitCode"].as_i64().map(|code| format!("after {code}")));
        let words = words.chain(flags.into_iter().filter(|(_, holds)| *holds).map(|(flag, _)| flag.to_owned()));
        Some(words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
    };
    let containers: Vec<_> = each("initContainerStatuses").chain(each("containerStatuses")).map(container).collect();
    json!([status["phase"], conditions.join(", "), containers])
}

#[tokio::test]
async fn a_pods_status_is_the_same_on_either_node() {
    let pods = Space::new("statuses").await.api::<Pod>();
    let conditions = |ready: &str, initialized: &str, has_network: &str| {
        format!(
            "ContainersReady={ready}, Initialized={initialized}, PodReadyToStartContainers={has_network}, \
             PodScheduled=True, Ready={ready}"
        )
    };
    let (ready, unready) = (conditions("True", "True", "True"), conditions("False ContainersNotReady", "True", "True"));
    let (failing, slow) = (json!({FAIL_ANNOTATION: "true"}), json!({DELAY_ANNOTATION: "3000s"}));
    let mut prepared = pod("prepared", json!({}));
    prepared["spec"]["initContainers"] = json!([
        {"name": "first", "image": IMAGE, "command": ["true"]},
        {"name": "sidecar", "image": IMAGE, "restartPolicy": "Always"},
    ]);
    let (running, crashing) = ("running ready started", "waiting CrashLoopBackOff after 1 restarted");
    let cases = [
        (pod("ready", json!({})), json!(["Running", ready, [running]])),
        (prepared, json!(["Running", ready, ["terminated Completed 0 ready", running, running]])),
        (pod("starting", slow.clone()), json!(["Running", unready, ["running started"]])),
        (pod("crashing", failing.clone()), json!(["Running", unready, [crashing]])),
        (task("retrying", "OnFailure", failing.clone()), json!(["Running", unready, [crashing]])),
        (task("working", "Never", slow), json!(["Running", ready, [running]])),
        (
            task("succeeded", "Never", json!({})),
            json!([
                "Succeeded",
                conditions("False PodCompleted", "True PodCompleted", "False"),
                ["terminated Completed 0"]
            ]),
        ),
        (
            task("failed", "Never", failing),
            json!(["Failed", conditions("False PodFailed", "True", "False"), ["terminated Error 1"]]),
        ),
    ];
    let checks = cases.into_iter().map(async |(pod, expected)| {
        let name = create(&pods, pod).await.metadata.name.unwrap();
        shows(&pods, &name, outline, expected).await;
    });
    futures::future::join_all(checks).await;
}

#[tokio::test]
async fn a_job_whose_container_keeps_restarting_fails() {
    let jobs = Space::new("restarting").await.api::<Job>();
    let template = task("bad", "OnFailure", json!({FAIL_ANNOTATION: "true"}));
    create(&jobs, json!({"metadata": {"name": "bad"}, "spec": {"backoffLimit": 2, "template": template}})).await;
    reaches(&jobs, "bad", "/status/conditions/1/reason", json!("BackoffLimitExceeded")).await;
}

#[tokio::test]
async fn held_failing_and_misconfigured_pods_recover_when_the_annotation_goes() {
    if is_real() {
        return println!("skipped: a real node ignores the annotations");
    }
    let pods = Space::new("annotations").await.api::<Pod>();
    for (name, key, value, reason) in [
        ("held", HOLD_ANNOTATION, "true", "ContainerCreating"),
        ("failing", FAIL_ANNOTATION, "true", "CrashLoopBackOff"),
        ("misconfigured", DELAY_ANNOTATION, "a while", "CreateContainerConfigError"),
    ] {
        create(&pods, pod(name, json!({key: value}))).await;
        reaches(&pods, name, WAITING_REASON, json!(reason)).await;
        assert!(pods.get(name).await.unwrap().status.unwrap().message.unwrap().contains(key));
        let removal = Patch::Merge(json!({"metadata": {"annotations": {key: null}}}));
        pods.patch(name, &Default::default(), &removal).await.unwrap();
        becomes_ready(&pods, name).await;
    }
}
