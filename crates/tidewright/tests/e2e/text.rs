//! Text from a cluster or a source cannot forge a line, or turn one round.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;
use crate::production::replica::{Replica, unserved_scene};

const HOSTILE: &str = "no\nFORGED\rFORGED\u{202e}\u{2028}\u{85}";
const SPELLED: &str = r"no\nFORGED\rFORGED\u{202e}\u{2028}\u{85}";

#[track_caller]
fn assert_harmless(output: &str) {
    assert!(output.contains("FORGED"), "{output}");
    assert!(!output.contains("\nFORGED") && !output.contains(['\r', '\u{202e}', '\u{2028}', '\u{85}']), "{output:?}");
}

/// Stays in progress, with a message and a name that anyone could have written.
fn stall(scene: &Scene) {
    scene.await_exists(WIDGET, "w");
    let condition = json!({"type": "Stalled", "status": "True", "reason": "Stuck", "message": HOSTILE});
    scene.patch(WIDGET, "w", json!({"status": {"conditions": [condition]}}));
}

fn manifests() -> [serde_json::Value; 3] {
    let role = object("rbac.authorization.k8s.io/v1", "Role", HOSTILE);
    [crd(), role, widget("w").set("status-hint", "has-ready-condition")]
}

#[test]
fn in_the_log_the_status_and_events() {
    for format in ["text", "json"] {
        let scene = unserved_scene("text");
        let operator = Replica::confined_to(&scene, &["--log-level=debug", "--log-format", format]).running();
        scene.start("app", json!({}), &manifests());
        stall(&scene);
        scene.await_state("app", "Error", SPELLED);
        scene.await_event("Error", SPELLED);
        assert_harmless(&operator.log());
        if format == "json" {
            let lines = operator
                .log()
                .lines()
                .map(|line| serde_json::from_str(line).unwrap())
                .collect::<Vec<serde_json::Value>>();
            assert!(lines.iter().any(|line| line["member"].as_str().is_some_and(|member| member.ends_with(HOSTILE))));
        }
    }
}

#[test]
fn in_every_output_of_a_command() {
    let user = User::new("text");
    user.want(&manifests());
    let running = user.launch("apply app app.yaml");
    stall(&user);
    let ran = running.finish().with_code(1);
    assert!(ran.err.split_once("error: ").is_some_and(|(_, error)| error.contains(SPELLED)), "{}", ran.err);
    assert_harmless(&user.exits(1, "render $'absent\\nFORGED'").err);
    assert_harmless(&ran.all());
    for args in ["status app", "status app -o json", "status app -o yaml", "render app.yaml", "render app.yaml -o json"]
    {
        assert_harmless(&user.launch(args).finish().all());
    }
    let rendered = tidewright_yaml::documents(user.run("render app.yaml").out.as_bytes()).unwrap();
    assert!(rendered.iter().any(|document| document.value["metadata"]["name"] == HOSTILE));
}
