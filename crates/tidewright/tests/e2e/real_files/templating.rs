//! Braces in files that may not be meant as templates.

use serde_json::json;

use super::{config_map, rendered};
use crate::harness::{User, message};

const ALERT: &str = "Alert {{ .Status }}";
const LEGEND: &str = "{{namespace}}/{{name}}";

#[test]
fn the_command_line_rewrites_no_file_without_a_word() {
    let user = User::new("plain-braces");
    user.write("app/legend.yaml", &config_map("legend", &format!("'{LEGEND}'")));
    for (code, command) in [(0, "render app"), (1, "diff app app"), (0, "apply app app")] {
        user.exits(code, command).says("legend.yaml:6: this was taken for a template").says("--no-template");
    }
    user.write("app/alert.yaml", &config_map("alert", ALERT));
    user.exits(1, "apply app app").says("alert.yaml:6: ").says("--no-template");
    assert!(!user.exists("ConfigMap", "alert"));

    user.run("apply app app --no-template").omits("template");
    assert_eq!(["alert", "legend"].map(|name| user.get("ConfigMap", name)["data"]["key"].clone()), [ALERT, LEGEND]);
    for meant in ["--template", "--set a=1", "-f /dev/null"] {
        user.run(&format!("render app {meant}")).says("key: Alert\n").omits("template");
    }
    assert_eq!(rendered(&user, "- --template --set Status=up <app/alert.yaml")[0]["data"]["key"], "Alert up");
    user.exits(2, "render app --template --no-template");
}

#[test]
fn a_component_warns_until_its_spec_says_what_is_meant() {
    let user = User::new("component-braces");
    user.publish_files("app", json!({"alert.yaml": config_map("alert", ALERT), "unused.md": "{{PROJECT_ID}}"}));
    for (spec, warns, text) in [
        (json!({}), true, "Alert"),
        (json!({"template": false}), false, ALERT),
        (json!({"template": true}), false, "Alert"),
    ] {
        user.component("app", spec);
        let component = user.await_ready("app");
        let message = message(&component);
        assert_eq!(message.contains("alert.yaml:6: ") && message.contains("spec.template"), warns, "{message}");
        assert_eq!(user.get("ConfigMap", "alert")["data"]["key"], text);
    }
}
