//! The status that a kubelet would write.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::Ipv4Addr;

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

/// On a Pod, a duration such as `3s`: how long it runs before it is ready or has ended.
pub const DELAY_ANNOTATION: &str = "sandbox.tidewright.dev/delay";
/// On a Pod, `"true"`: it fails if it is meant to end, and crash-loops otherwise.
pub const FAIL_ANNOTATION: &str = "sandbox.tidewright.dev/fail";
/// On a Pod, `"true"`: it stays pending until the annotation is removed from the Pod.
pub const HOLD_ANNOTATION: &str = "sandbox.tidewright.dev/hold";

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
        let (phase, state) = match self {
            Self::Held => ("Pending", waiting("ContainerCreating")),
            Self::Misconfigured(_) => ("Pending", waiting("CreateContainerConfigError")),
            Self::Starting | Self::Working | Self::Ready => ("Running", json!({"running": {"startedAt": now}})),
            Self::CrashLooping => ("Running", waiting("CrashLoopBackOff")),
            Self::Succeeded => ("Succeeded", ended(0, "Completed")),
            Self::Failed => ("Failed", ended(1, "Error")),
        };
        let containers = pod.spec.iter().flat_map(|spec| &spec.containers).map(|container| {
            json!({
                "name": container.name,
                "image": container.image,
                "imageID": "",
                "ready": ready,
                "started": state.get("running").is_some(),
                "restartCount": u8::from(*self == Self::CrashLooping),
                "state": state,
            })
        });
        let conditions = [("PodScheduled", true), ("Initialized", true), ("ContainersReady", ready), ("Ready", ready)]
            .map(|(type_, holds)| {
                json!({"type": type_, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now})
            });
        json!({
            "phase": phase,
            "message": message,
            "conditions": conditions,
            "containerStatuses": containers.collect::<Vec<_>>(),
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
