//! `diff -f FILE --source DIRECTORY`

use serde_json::json;

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn a_checkout_shows_what_its_merge_would_change() {
    let user = User::new("review");
    let spec = from_git(&user.clone_from(&GIT), json!({})).with("/path", "prod");
    let secret = |value: &str| object("v1", "Secret", "db").with("/stringData/password", value).to_string();
    user.write(
        "repo/prod/all.yaml",
        &format!("{}\n---\n{}\n---\n{}", config_map("kept", "1"), config_map("old", "1"), secret("first-secret")),
    );
    user.commit("outside the path", "");
    user.push();
    user.write(
        "component.yaml",
        &object("core.cs.sap.com/v1alpha1", "Component", "app").with("/spec", spec.clone()).to_string(),
    );
    user.component("app", spec);
    user.await_ready("app");
    user.run("diff -f component.yaml --source repo").says("No changes");

    user.write(
        "repo/prod/all.yaml",
        &format!("{}\n---\n{}", config_map("kept", "```\n# two"), secret("second-secret")),
    );
    user.run("diff -f component.yaml").says("No changes");
    let mut changes = user.exits(1, "diff -f component.yaml --source repo -o json").changes();
    changes.sort();
    assert_eq!(changes, ["prune old", "update db", "update kept"]);
    let comment = user.exits(1, "diff -f component.yaml --source repo -o markdown").omits("-secret");
    comment.says(&user.expand("- **prune** `ConfigMap $NS/old`")).says("````diff\n").says("\n+     # two\n");
    assert_eq!(user.get("ConfigMap", "kept")["data"]["key"], "1");
    user.exits(2, "diff -f component.yaml --source repo/prod").says("path \"prod\" is not in the source");
}
