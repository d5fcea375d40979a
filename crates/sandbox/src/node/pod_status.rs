//! The status that a kubelet would write.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::Ipv4Addr;

use k8s_openapi::api::core::v1::{Container, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

/// On a Pod, a duration such as `3s`: how long it runs before it is ready or has ended.
pub const DELAY_ANNOTATION: &str = "sandbox.tidewright.dev/delay";
/// On a Pod, `"true"`: it fails if it is never restarted, and crash-loops otherwise.
pub const FAIL_ANNOTATION: &str = "sandbox.tidewright.dev/fail";
/// On a Pod, `"true"`: it stays pending until the annotation is removed from the Pod.
pub const HOLD_ANNOTATION: &str = "sandbox.tidewright.dev/hold";

/// Of a crashing container. A Job gives up at its `backoffLimit`, which is 6 unless it says otherwise.
const RESTARTS: u32 = 6;

#[derive(PartialEq)]
pub(super) enum Stage {
    Held,
    Misconfigured(String),
    Starting,
    /// A Pod that will end is at work. Without a readiness probe it is ready meanwhile.
    Working,
    Ready,
    CrashLooping,
    Succeeded,
    Failed,
}

impl Stage {
    /// Only the message is compared, so that someone may edit the rest of a status by hand and have it stay.
    pub fn is_reported_by(&self, pod: &Pod) -> bool {
        pod.status.as_ref().is_some_and(|status| status.message.as_ref() == Some(&self.message()))
    }

    fn message(&self) -> String {
        let detail = match self {
            Self::Held => &format!("held by {HOLD_ANNOTATION}"),
            Self::Misconfigured(problem) => problem,
            Self::Starting => &format!("slowed by {DELAY_ANNOTATION}"),
            Self::Working => "working",
            Self::Ready => "ready",
            Self::CrashLooping => &format!("crashing because of {FAIL_ANNOTATION}"),
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
        };
        format!("Simulated, no container runs: {detail}")
    }

    pub fn status(&self, pod: &Pod) -> Value {
        let is_probed = pod.spec.iter().flat_map(|spec| &spec.containers).any(|it| it.readiness_probe.is_some());
        let ready = *self == Self::Ready || (*self == Self::Working && !is_probed);
        let (now, message) = (Time(Timestamp::now()), self.message());
        let waiting = |reason| json!({"waiting": {"reason": reason, "message": message}});
        let ended = |code, reason| json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": now, "finishedAt": now}});
        let running = json!({"running": {"startedAt": now}});
        let (phase, state) = match self {
            Self::Held => ("Pending", waiting("ContainerCreating")),
            Self::Misconfigured(_) => ("Pending", waiting("CreateContainerConfigError")),
            Self::Starting | Self::Working | Self::Ready => ("Running", running.clone()),
            Self::CrashLooping => ("Running", waiting("CrashLoopBackOff")),
            Self::Succeeded => ("Succeeded", ended(0, "Completed")),
            Self::Failed => ("Failed", ended(1, "Error")),
        };
        let has_ended = matches!(self, Self::Succeeded | Self::Failed);
        let has_begun = phase != "Pending";
        let status_of = |container: &Container, state: &Value, ready: bool| {
            let is_crashing = state["waiting"]["reason"] == "CrashLoopBackOff";
            json!({
                "name": container.name,
                "image": container.image,
                "imageID": "",
                "ready": ready,
                "started": state.get("running").is_some(),
                "restartCount": if is_crashing { RESTARTS } else { 0 },
                "state": state,
                "lastState": is_crashing.then(|| ended(1, "Error")),
            })
        };
        let spec = pod.spec.clone().unwrap_or_default();
        let containers: Vec<_> = spec.containers.iter().map(|container| status_of(container, &state, ready)).collect();
        let init_containers = spec.init_containers.iter().flatten().map(|container| match has_begun {
            false => status_of(container, &waiting("PodInitializing"), false),
            true if container.restart_policy.is_some() && !has_ended => status_of(container, &running, true),
            true => status_of(container, &ended(0, "Completed"), true),
        });
        let why_unready = match self {
            Self::Succeeded => Some("PodCompleted"),
            Self::Failed => Some("PodFailed"),
            _ => (!ready).then_some("ContainersNotReady"),
        };
        let conditions = [
            ("PodScheduled", true, None),
            ("PodReadyToStartContainers", !has_ended && *self != Self::Held, None),
            (
                "Initialized",
                has_begun || spec.init_containers.is_none(),
                why_unready.filter(|_| *self == Self::Succeeded),
            ),
            ("ContainersReady", ready, why_unready),
            ("Ready", ready, why_unready),
        ];
        let conditions = conditions.map(|(type_, holds, reason)| {
            let status = if holds { "True" } else { "False" };
            json!({"type": type_, "status": status, "reason": reason, "lastTransitionTime": now})
        });
        json!({
            "phase": phase,
            "message": message,
            "conditions": conditions,
            "containerStatuses": containers,
            "initContainerStatuses": init_containers.collect::<Vec<_>>(),
            "startTime": pod.status.as_ref().and_then(|status| status.start_time.as_ref()).unwrap_or(&now),
            "hostIP": Ipv4Addr::LOCALHOST,
            "podIP": address(pod),
        })
    }
}

/// Endpoints may not be loopback addresses, so this one is from 198.18.0.0/15, which is set aside for tests.
/// Nothing dials it, and so two Pods may share one.
fn address(pod: &Pod) -> Ipv4Addr {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&pod.metadata.uid);
    Ipv4Addr::from_bits(Ipv4Addr::new(198, 18, 0, 0).to_bits() | (hash as u32 & 0x1_ffff))
}
