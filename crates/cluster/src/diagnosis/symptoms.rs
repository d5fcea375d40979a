//! What a Pod's status or a warning event says is wrong.
//!
//! A termination message and a probe's output are written by the container, and may hold anything. Neither is taken.

use serde_json::Value;

use super::Outlook;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Symptom {
    pub container: Option<String>,
    pub has_restarted: bool,
    pub reason: String,
    pub detail: String,
    pub outlook: Outlook,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn quoted(message: &Value) -> String {
    if text(message).is_empty() { String::new() } else { format!(": {:.400}", text(message).trim()) }
}

fn symptom(reason: &str, detail: String, outlook: Outlook) -> Symptom {
    Symptom { container: None, has_restarted: false, reason: reason.to_owned(), detail, outlook }
}

pub(super) fn is_ready(pod: &Value) -> bool {
    condition(pod, "Ready")["status"] == "True" || pod["status"]["phase"] == "Succeeded"
}

fn condition<'a>(pod: &'a Value, name: &str) -> &'a Value {
    pod["status"]["conditions"].as_array().into_iter().flatten().find(|it| it["type"] == name).unwrap_or(&Value::Null)
}

pub(super) fn of_pod(pod: &Value) -> Option<Symptom> {
    let (status, scheduled) = (&pod["status"], condition(pod, "PodScheduled"));
    if scheduled["status"] == "False" {
        let detail = format!("cannot be scheduled{}", quoted(&scheduled["message"]));
        return Some(symptom(text(&scheduled["reason"]), detail, Outlook::MayPass));
    } else if status["phase"] == "Failed" && !text(&status["reason"]).is_empty() {
        let detail = format!("failed with {}{}", text(&status["reason"]), quoted(&status["message"]));
        return Some(symptom(text(&status["reason"]), detail, Outlook::MayPass));
    }
    let lists = [("initContainerStatuses", "initContainers"), ("containerStatuses", "containers")];
    let symptoms = lists.into_iter().flat_map(|(statuses, specs)| {
        status[statuses].as_array().into_iter().flatten().filter_map(move |container| {
            let spec = pod["spec"][specs].as_array()?.iter().find(|spec| spec["name"] == container["name"])?;
            of_container(container, spec, pod)
        })
    });
    symptoms.rev().max_by_key(|symptom| symptom.outlook)
}

fn of_container(container: &Value, spec: &Value, pod: &Value) -> Option<Symptom> {
    let (state, name) = (&container["state"], text(&container["name"]));
    let waiting = text(&state["waiting"]["reason"]);
    let has_ended = state["terminated"].is_object();
    let end = if has_ended { &state["terminated"] } else { &container["lastState"]["terminated"] };
    let ending = match text(&end["reason"]) {
        "" | "Error" | "Completed" => format!("exit code {}", end["exitCode"]),
        reason => format!("{reason}, exit code {}", end["exitCode"]),
    };
    let (has_failed, restarts) = (end["exitCode"].as_i64().is_some_and(|code| code != 0), &container["restartCount"]);
    let is_looping = has_ended && has_failed && restarts.as_i64() > Some(0) && pod["spec"]["restartPolicy"] != "Never";
    let (reason, detail, outlook) = match waiting {
        _ if container["ready"] == true => return None,
        "CrashLoopBackOff" if end.is_null() => (waiting, "in CrashLoopBackOff".to_owned(), Outlook::Stuck),
        _ if waiting == "CrashLoopBackOff" || is_looping => {
            ("CrashLoopBackOff", format!("in CrashLoopBackOff ({ending})"), Outlook::Stuck)
        }
        "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => {
            let outlook =
                if matches!(waiting, "ErrImagePull" | "ImagePullBackOff") { Outlook::Stuck } else { Outlook::Hopeless };
            let detail =
                format!("in {waiting} for image {}{}", text(&spec["image"]), quoted(&state["waiting"]["message"]));
            (waiting, detail, outlook)
        }
        "CreateContainerConfigError" => {
            (waiting, format!("in {waiting}{}", quoted(&state["waiting"]["message"])), Outlook::Stuck)
        }
        // The runtime's words may quote the environment.
        _ if waiting.ends_with("Error") => (waiting, format!("in {waiting}"), Outlook::Stuck),
        _ if has_failed && has_ended => (text(&end["reason"]), format!("stopped ({ending})"), Outlook::MayPass),
        _ if has_failed => (text(&end["reason"]), format!("restarted ({ending})"), Outlook::MayPass),
        _ if state["running"].is_object() => {
            let is_starting = container["started"] == false && spec["startupProbe"].is_object();
            let probe =
                if is_starting { "startup" } else { spec["readinessProbe"].as_object().map(|_| "readiness")? };
            ("NotReady", format!("running, and its {probe} probe has not passed"), Outlook::Usual)
        }
        _ => return None,
    };
    Some(Symptom {
        container: Some(name.to_owned()),
        has_restarted: !has_ended && end.is_object(),
        ..symptom(reason, format!("has container {name} {detail}"), outlook)
    })
}

pub(super) fn of_event(event: &Value) -> Option<Symptom> {
    let (reason, message) = (text(&event["reason"]), &event["message"]);
    let (what, outlook) = match reason {
        "Unhealthy" => return of_probe(event),
        "FailedMount" => ("cannot mount a volume", Outlook::Stuck),
        "FailedCreate" => ("cannot create a Pod", Outlook::Stuck),
        "FailedAttachVolume" => ("cannot attach a volume", Outlook::MayPass),
        "FailedCreatePodSandBox" => ("gets no sandbox", Outlook::MayPass),
        "ProvisioningFailed" => ("gets no volume", Outlook::MayPass),
        _ => return None,
    };
    // A volume that takes its time is reported in the same way as a Secret that is missing.
    let outlook =
        if reason == "FailedMount" && !text(message).contains(" not found") { Outlook::MayPass } else { outlook };
    Some(symptom(reason, format!("{what}{}", quoted(message)), outlook))
}

fn of_probe(event: &Value) -> Option<Symptom> {
    let (probe, output) = text(&event["message"]).split_once(" probe ")?;
    let probe = ["Readiness", "Liveness", "Startup"].into_iter().find(|known| *known == probe)?.to_lowercase();
    let container = text(&event["involvedObject"]["fieldPath"]).split(['{', '}']).nth(1);
    let code = output
        .split_once("HTTP probe failed with statuscode: ")
        .and_then(|(_, rest)| rest.get(..3)?.parse::<u16>().ok());
    let known = ["connection refused", "deadline exceeded", "timed out"].into_iter().find(|it| output.contains(it));
    let how = code.map(|code| format!("HTTP status {code}")).or(known.map(str::to_owned));
    let (which, how) = (container.map(|name| format!("of container {name}")), how.map(|how| format!("({how})")));
    let detail =
        [Some(format!("fails the {probe} probe")), which, how].into_iter().flatten().collect::<Vec<_>>().join(" ");
    Some(Symptom { container: container.map(str::to_owned), ..symptom("Unhealthy", detail, Outlook::MayPass) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_container_is_described_without_its_own_words() {
        let ended = |reason, code| json!({"terminated": {"reason": reason, "exitCode": code, "message": "hunter2"}});
        let waiting = |reason, message| json!({"waiting": {"reason": reason, "message": message}});
        let (none, running) = (json!({}), json!({"running": {}}));
        for (state, last, restarts, expected) in [
            (waiting("ContainerCreating", ""), &none, 0, None),
            (running.clone(), &none, 0, Some(("running, and its readiness probe has not passed", Outlook::Usual))),
            (ended("Completed", 0), &none, 0, None),
            (ended("Error", 3), &none, 0, Some(("stopped (exit code 3)", Outlook::MayPass))),
            (ended("Error", 3), &ended("Error", 3), 1, Some(("in CrashLoopBackOff (exit code 3)", Outlook::Stuck))),
            (running, &ended("Error", 3), 1, Some(("restarted (exit code 3)", Outlook::MayPass))),
            (
                waiting("CrashLoopBackOff", "back-off"),
                &ended("OOMKilled", 137),
                2,
                Some(("in CrashLoopBackOff (OOMKilled, exit code 137)", Outlook::Stuck)),
            ),
            (waiting("RunContainerError", "A=hunter2"), &none, 0, Some(("in RunContainerError", Outlook::Stuck))),
            (
                waiting("InvalidImageName", "bad"),
                &none,
                0,
                Some(("in InvalidImageName for image i: bad", Outlook::Hopeless)),
            ),
        ] {
            let pod = json!({
                "spec": {"containers": [{"name": "app", "image": "i", "readinessProbe": {}}]},
                "status": {"containerStatuses": [{"name": "app", "state": state, "lastState": last, "restartCount": restarts}]},
            });
            let expected = expected.map(|(detail, outlook)| (format!("has container app {detail}"), outlook));
            assert_eq!(of_pod(&pod).map(|it| (it.detail, it.outlook)), expected);
        }
    }

    #[test]
    fn the_output_of_a_probe_is_left_out() {
        for (message, expected) in [
            ("Readiness probe failed: password hunter2", "fails the readiness probe of container app"),
            (
                "Liveness probe failed: HTTP probe failed with statuscode: 503 hunter2",
                "fails the liveness probe of container app (HTTP status 503)",
            ),
        ] {
            let about = json!({"fieldPath": "spec.containers{app}"});
            let event = json!({"reason": "Unhealthy", "message": message, "involvedObject": about});
            assert_eq!(of_event(&event).unwrap().detail, expected);
        }
    }
}
