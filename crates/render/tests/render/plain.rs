use serde_json::json;
use tidewright_render::{parse_manifests, render_plain};

use crate::support::{assert_says, config_map, files, names};

#[test]
fn lists_are_unpacked_and_origins_give_file_and_line() {
    let text = "# note
{apiVersion: v1, kind: List, items: []}
---
{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: a}}]}
---
{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, metadata: {name: b}}]}
---
{apiVersion: example.com/v1, kind: AllowList, metadata: {name: c}}";
    let manifests = parse_manifests("all.yaml", text.as_bytes()).unwrap();
    assert_eq!(names(&manifests), ["a", "b", "c"]);
    assert_eq!(manifests[0].body, json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}));
    assert_eq!([&manifests[0].origin, &manifests[2].origin], ["all.yaml:4 (item 1)", "all.yaml:8"]);
}

#[test]
fn what_is_not_an_object_is_refused() {
    for (text, cause) in [
        ("{}", "x.yaml:1: not a Kubernetes object: `kind`"),
        ("kind: Secret", "`apiVersion` is missing"),
        ("word", "found a single value"),
        ("[{}]", "found a list"),
        ("{apiVersion: v1, kind: List, items: [{kind: List, items: []}]}", "cannot hold another List"),
        ("{apiVersion: v1, kind: Cart, items: []}", "Cart has a top-level `items`"),
        ("a: 1\nb: .inf", "x.yaml:2:4: "),
    ] {
        assert_says(&parse_manifests("x.yaml", text.as_bytes()).unwrap_err(), cause);
    }
}

#[test]
fn a_directory_gives_its_manifest_files_and_nothing_else() {
    let source = files(&[
        ("app/a.yaml", &config_map("a")),
        ("app/deep/b.yml", &config_map("b")),
        ("app/empty.yaml", "# todo"),
        ("app/z.json", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "z"}}"#),
        ("app/.sops.yaml", "x"),
        ("app/.github/ci.yaml", "x"),
        ("app/README.md", "x"),
        ("app-two/c.yaml", &config_map("c")),
    ]);
    assert_eq!(names(&render_plain(&source, "./app/").unwrap()), ["a", "b", "z"]);
    assert_eq!(names(&render_plain(&source, "app/a.yaml").unwrap()), ["a"]);
    assert_says(&render_plain(&source, "ap").unwrap_err(), "is not in the source, which holds [app-two, app]");
    assert_says(&render_plain(&source, "app/../..").unwrap_err(), "leads outside");
}
