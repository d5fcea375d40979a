//! `diff --out` and `apply --plan`.

use serde_json::json;

use super::*;

#[test]
fn a_saved_plan_is_applied_exactly_or_not_at_all() {
    let user = User::new("saved");
    user.want(&[config_map("a", "1"), config_map("b", "1")]);
    user.run("apply app app.yaml");
    let wanted = [config_map("a", "2").annotated("tidewright.dev/recreate-on-immutable", "true")];
    user.want(&wanted);
    user.exits(1, "diff app app.yaml --drift report --out plan");

    user.want(&[config_map("a", "3")]);
    user.exits(1, "apply --plan plan").says("the plan is void: the source, the values or the policies have changed");
    user.want(&wanted);
    user.exits(1, "apply app app.yaml --plan plan").says("the policies have changed");
    user.exits(1, "apply other app.yaml --drift report --plan plan").says("it is for release");
    user.exits(2, "apply --plan plan --set a=b");
    user.exits(1, "apply --plan app.yaml").says("is no plan");
    user.patch("ConfigMap", "a", json!({"immutable": true}));
    user.exits(1, "apply --plan plan").says("would also destroy ConfigMap");
    assert!(value(&user, "a") == "1" && user.exists("ConfigMap", "b"));

    user.exits(1, "diff app app.yaml --drift report --out plan");
    user.run("apply --plan plan");
    assert!(value(&user, "a") == "2" && !user.exists("ConfigMap", "b"));
    user.run("rollback app --yes --to 1");
    user.exits(1, "apply --plan plan").says("the release has moved on");
}

#[test]
fn a_saved_plan_holds_no_secret_value() {
    let user = User::new("saved-secret");
    user.write("app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    let data = "{given: '{{ .Values.password }}', generated: '{{ randAlpha 20 }}'}";
    user.write(
        "app/templates/s.yaml",
        &format!("{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, stringData: {data}}}"),
    );
    user.exits(1, "diff app app --set password=hunter22 --out plan");
    user.shell("cat plan").omits("hunter22").omits("aHVudGVyMjI");
    user.exits(1, "apply --plan plan").says("give NAME, SOURCE and the flags again");
    user.run("apply app app --set password=hunter22 --plan plan");
    assert_eq!(user.get("Secret", "s")["data"]["given"], "aHVudGVyMjI=");
}
