//! The simulated node, together with the real controllers.

use std::time::{Duration, Instant};

use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, StatefulSet};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Namespace, PersistentVolume, PersistentVolumeClaim, Pod, Service};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::Api;
use kube::api::{DeleteParams, Patch};
use serde_json::{Value, json};
use tidewright_sandbox::{DELAY_ANNOTATION, FAIL_ANNOTATION, HOLD_ANNOTATION};

use crate::{SHARED, Space, create, eventually, reaches};

const WAITING_REASON: &str = "/status/containerStatuses/0/state/waiting/reason";

fn pod(name: &str, annotations: Value) -> Value {
    json!({
        "metadata": {"name": name, "labels": {"app": name}, "annotations": annotations},
        "spec": {"containers": [{"name": "main", "image": "example"}]},
    })
}

fn workload(name: &str) -> Value {
    json!({"metadata": {"name": name}, "spec": {"selector": {"matchLabels": {"app": name}}, "template": pod(name, json!({}))}})
}

fn job(name: &str, annotations: Value) -> Value {
    let mut template = pod(name, annotations);
    template["spec"]["restartPolicy"] = "Never".into();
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
    create(&jobs, job("slow", json!({DELAY_ANNOTATION: "1h"}))).await;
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

#[tokio::test]
async fn held_failing_and_misconfigured_pods_recover_when_the_annotation_goes() {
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
