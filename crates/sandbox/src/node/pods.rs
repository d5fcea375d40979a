//! Takes each Pod from creation to its end.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::runtime::controller::{self, Action};
use kube::runtime::{Controller, watcher};
use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::pod_status::{DELAY_ANNOTATION, FAIL_ANNOTATION, HOLD_ANNOTATION, Stage};
use super::shared::{NAME, retry};

struct Kubelet {
    client: Client,
    /// When each delayed Pod began to run, by UID. The times in a status are too coarse: they count whole seconds.
    started: Mutex<HashMap<Option<String>, Instant>>,
}

pub(super) async fn run(client: Client) {
    let kubelet = Arc::new(Kubelet { client: client.clone(), started: Mutex::default() });
    Controller::new(Api::<Pod>::all(client), watcher::Config::default())
        .with_config(controller::Config::default().concurrency(16))
        .run(advance, retry, kubelet)
        .for_each(|_| async {})
        .await;
}

async fn advance(pod: Arc<Pod>, kubelet: Arc<Kubelet>) -> kube::Result<Action> {
    let pods = Api::<Pod>::namespaced(kubelet.client.clone(), &pod.namespace().unwrap_or_default());
    let Some(spec) = &pod.spec else { return Ok(Action::await_change()) };
    let has_ended = matches!(phase(&pod), "Succeeded" | "Failed");

    if pod.metadata.deletion_timestamp.is_some() {
        kubelet.started.lock().remove(&pod.uid());
        if !has_ended && !pod.finalizers().is_empty() {
            // The Job controller may keep its finalizer on a Pod until that has ended.
            report(&pods, &pod, &Stage::Failed).await?;
        } else if pod.metadata.deletion_grace_period_seconds != Some(0) {
            let this_one = Preconditions { uid: pod.uid(), resource_version: None };
            pods.delete(&pod.name_any(), &DeleteParams::default().grace_period(0).preconditions(this_one)).await?;
        }
    } else if spec.node_name.is_none() {
        if spec.scheduling_gates.as_ref().is_none_or(Vec::is_empty) {
            bind(&pods, &pod).await?;
        }
    } else if !has_ended {
        let (stage, next) = kubelet.stage_of(&pod);
        if !stage.is_reported_by(&pod) {
            report(&pods, &pod, &stage).await?;
        }
        return Ok(next);
    }
    Ok(Action::await_change())
}

impl Kubelet {
    fn stage_of(&self, pod: &Pod) -> (Stage, Action) {
        let is_set = |key| pod.annotations().get(key).is_some_and(|value| value == "true");
        let is_pending = phase(pod) == "Pending";
        if is_pending && is_set(HOLD_ANNOTATION) {
            return (Stage::Held, Action::await_change());
        }
        let restart_policy = pod.spec.as_ref().and_then(|spec| spec.restart_policy.as_deref());
        let ends = matches!(restart_policy, Some("Never" | "OnFailure"));
        let running = if ends { Stage::Working } else { Stage::Starting };
        if is_pending || running.is_reported_by(pod) {
            match delay(pod) {
                Err(problem) => return (Stage::Misconfigured(problem), Action::await_change()),
                Ok(delay) => {
                    let elapsed = self.started.lock().entry(pod.uid()).or_insert_with(Instant::now).elapsed();
                    if elapsed < delay {
                        return (running, Action::requeue(delay - elapsed));
                    } else if ends && is_pending {
                        // However short its work, it is seen running first.
                        return (running, Action::await_change());
                    }
                }
            }
        } else {
            self.started.lock().remove(&pod.uid());
        }
        let stage = match (ends, is_set(FAIL_ANNOTATION)) {
            (true, false) => Stage::Succeeded,
            (true, true) if restart_policy == Some("Never") => Stage::Failed,
            (false, false) => Stage::Ready,
            (_, true) => Stage::CrashLooping,
        };
        (stage, Action::await_change())
    }
}

fn phase(pod: &Pod) -> &str {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or("Pending")
}

fn delay(pod: &Pod) -> Result<Duration, String> {
    /// A timer of years would overflow the controller's queue.
    const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);
    let Some(text) = pod.annotations().get(DELAY_ANNOTATION) else { return Ok(Duration::ZERO) };
    match text.parse::<kube::core::Duration>() {
        Ok(delay) if !delay.is_negative() => Ok(Duration::from(delay).min(LONGEST)),
        _ => Err(format!("annotation {DELAY_ANNOTATION} is {text:?}, not a duration such as 3s")),
    }
}

async fn bind(pods: &Api<Pod>, pod: &Pod) -> kube::Result<()> {
    let binding = json!({
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"name": pod.name_any(), "uid": pod.uid()},
        "target": {"kind": "Node", "name": NAME},
    });
    let _: Value = pods.create_subresource("binding", &pod.name_any(), &PostParams::default(), &binding).await?;
    Ok(())
}

async fn report(pods: &Api<Pod>, pod: &Pod, stage: &Stage) -> kube::Result<()> {
    let patch = json!({"metadata": {"resourceVersion": pod.resource_version()}, "status": stage.status(pod)});
    pods.patch_status(&pod.name_any(), &PatchParams::default(), &Patch::Strategic(patch)).await?;
    Ok(())
}
