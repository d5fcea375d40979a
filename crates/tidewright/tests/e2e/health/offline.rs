//! `tidewright health`

use serde_json::{Value, json};

use crate::harness::manifests::*;
use crate::harness::*;

fn sized(size: u32) -> Value {
    object("example.com/v1", "Widget", &format!("w{size}")).with("/status/size", size)
}

const RULE: &str = "
- apiVersion: example.com/v2
  kind: Widget
  inProgress: status.size == 1
  failed: status.size <= 2
  current: status.size <= 3
- {apiVersion: example.com/v1, current: true}
";

fn column(verdicts: &Value, field: &str) -> Vec<String> {
    verdicts["items"].as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

#[test]
fn verdicts_come_in_the_order_of_the_input_and_name_their_rule() {
    let user = User::offline();
    let others = [object("example.com/v1", "Widget", "new"), object("example.com/v1", "Gadget", "g"), job("j")];
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [sized(3), sized(4)]});
    user.want(&[&[sized(1), sized(2), list][..], &others].concat());
    user.write("rules.yaml", RULE);
    let verdicts = user.shell("tidewright health -f - --health-rules rules.yaml -o json <app.yaml").with_code(0).json();
    assert_eq!(verdicts["kind"], "Health");
    assert_eq!(column(&verdicts, "state"), ["Waiting", "Failed", "Ready", "Waiting", "Waiting", "Ready", "Waiting"]);
    assert_eq!(column(&verdicts, "rule")[4..], ["rules.yaml[0]", "rules.yaml[1]", "built-in"]);
    assert!(column(&verdicts, "message")[4].contains("rules.yaml[0].inProgress fails on it"));

    let pasted = format!("kind: Kustomization\nspec:\n  healthCheckExprs:{}", RULE.replace('\n', "\r\n  "));
    user.write("rules.yaml", &format!("\u{feff}{pasted}"));
    assert_eq!(user.run("health -f app.yaml --health-rules rules.yaml -o json").json(), verdicts);
}

#[test]
fn a_rule_that_could_never_work_is_refused_with_its_place() {
    let user = User::offline();
    user.want(&[sized(1)]);
    for (rules, cause) in [
        ("- {apiVersion: a.b/v1, current: 'status.('}", "rules.yaml[0].current does not compile"),
        ("- {apiVersion: a.b/v1, curent: 'true'}", "rules.yaml[0]: has the field \"curent\""),
        ("- {apiVersion: a.b/v1, failed: 'true'}", "rules.yaml[0].current: must be set"),
        ("- {apiVersion: apps, current: 'true'}", "rules.yaml[0].apiVersion: expected GROUP/VERSION"),
        ("- {apiVersion: a.b/v1, kind: 'Widget, Gadget', current: 'true'}", "rules.yaml[0].kind: expected"),
        ("- &a {apiVersion: a.b/v1, current: 'true'}\n- *a", "rules.yaml[1]: is for the same group and kind"),
        ("- apiVersion: a.b/v1\n  current: !has(status.error) && true", "rules.yaml:2: YAML drops a leading `!`"),
    ] {
        user.write("rules.yaml", rules);
        user.exits(1, "health -f app.yaml --health-rules rules.yaml").says(cause);
    }
    user.write("app.yaml", "kind: Widget");
    user.exits(1, "health -f app.yaml").says("app.yaml:1: expected an object with apiVersion");
}

#[test]
fn a_rule_that_fails_on_a_secret_does_not_quote_it() {
    let user = User::offline();
    user.want(&[object("v1", "Secret", "s").with("/data/password", "aHVudGVyMg==")]);
    user.write("rules.yaml", "{apiVersion: v1, kind: Secret, current: 'data[data.password] == 1'}");
    user.run("health -f app.yaml --health-rules rules.yaml").says("cannot be judged").omits("aHVudGVyMg");
}
