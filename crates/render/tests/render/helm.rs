use serde_json::{Value, json};
use tar::EntryType::Regular;
use tidewright_engine::Manifest;
use tidewright_render::{Files, Request};

use crate::support::*;

const SUBCHART_YAML: &str = "{apiVersion: v2, name: sub, version: 1.0.0}";

fn with_packed_subchart(pairs: &[(&str, &str)]) -> Request {
    let mut entries = vec![("sub/Chart.yaml", Regular, SUBCHART_YAML.as_bytes())];
    entries.extend(pairs.iter().map(|(name, content)| (*name, Regular, content.as_bytes())));
    let files = [("app/Chart.yaml", CHART_YAML.into()), ("app/charts/sub-1.0.0.tgz", gzip(&tar(&entries)))];
    Request { files: Files::from_pairs(files).unwrap(), ..request(&[]) }
}

#[tokio::test]
async fn even_a_deep_template_of_a_packed_subchart_sees_the_release() {
    let template = with_data("{{ toJson .Release }}");
    let source = with_packed_subchart(&[("sub/templates/z/z/z/z.yml", &template)]);
    let long_name = "n".repeat(80);
    for (revision, is_install) in [(1, true), (7, false)] {
        let expected = json!({
            "Name": long_name, "Namespace": "apps", "Service": "component-operator.cs.sap.com",
            "Revision": revision, "IsInstall": is_install, "IsUpgrade": !is_install,
        });
        assert_eq!(data(Request { revision, name: long_name.clone(), ..source.clone() }).await, expected);
    }
}

#[tokio::test]
async fn a_helmignore_does_not_hide_what_sets_the_release() {
    let source =
        chart(&[(".helmignore", "tide*\nrelease.yaml"), ("templates/a.yaml", &with_data("{{ .Release.Name }}"))]);
    assert_eq!(data(source).await, "shop");
}

#[tokio::test]
async fn only_subcharts_are_unpacked() {
    let source = chart(&[
        ("charts/_old.tgz", "no archive"),
        ("files/charts/a.tgz", "as written"),
        ("templates/a.yaml", &with_data("{{ .Files.Get \"files/charts/a.tgz\" }}")),
    ]);
    assert_eq!(data(source).await, "as written");
}

#[tokio::test]
async fn a_file_that_is_too_large_for_helm_is_named() {
    let error = refusal(chart(&[("files/large", &"x".repeat((5 << 20) + 1))])).await;
    assert_says(&error, "files/large of the chart is larger than Helm's limit of 5 MiB");
}

#[tokio::test]
async fn values_merge_in_order_keep_their_types_and_null_removes_a_default() {
    let source = chart(&[
        ("values.yaml", "{a: default, gone: default, map: {p: default}}"),
        ("templates/a.yaml", &with_data("{{ toJson .Values }}")),
    ]);
    let values_from =
        vec![json!({"a": 1, "b": 1, "map": {"q": 1}, "text": {"p": 1}}), json!({"a": 2, "b": 2, "gone": null})];
    let values = json!({"b": 3, "text": ["no", "0755", "12e03"]});
    let expected = json!({"a": 2, "b": 3, "map": {"p": "default", "q": 1}, "text": ["no", "0755", "12e03"]});
    assert_eq!(data(Request { values_from, values, ..source.clone() }).await, expected);
    assert_says(&refusal(Request { values: json!([1]), ..source }).await, "values: expected a map");
}

#[tokio::test]
async fn a_schema_is_enforced_without_showing_a_secret_value() {
    let schema = r##"{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"pin": {"$ref": "#/definitions/pin"}},
        "definitions": {"pin": {"pattern": "^[0-9]+$"}}}"##;
    let source = with_packed_subchart(&[("sub/values.schema.json", schema)]);
    let error = refusal(Request { values_from: vec![json!({"sub": {"pin": "CANARY's\\CANARY"}})], ..source }).await;
    assert_says(&error, "'***' does not match pattern");
}

#[tokio::test]
async fn a_schema_reaches_neither_the_network_nor_a_file() {
    let tripwire = Tripwire::new();
    let refuses_all = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&refuses_all, "false").unwrap();
    for schema in [
        json!({"$ref": tripwire.url()}),
        json!({"$schema": tripwire.url()}),
        json!({"$id": tripwire.url(), "allOf": [{"$ref": "other.json"}]}),
        json!({"$ref": "#/default", "default": {"$dynamicRef": tripwire.url()}}),
        json!({"$ref": refuses_all.path()}),
    ] {
        let schema = schema.to_string();
        for source in
            [chart(&[("values.schema.json", &schema)]), with_packed_subchart(&[("sub/values.schema.json", &schema)])]
        {
            assert!(render(source).await.warnings[0].contains("values were not checked"));
        }
    }
    tripwire.assert_untouched();
}

#[tokio::test]
async fn errors_name_the_template_and_mask_secret_values() {
    let source =
        chart(&[("templates/a.yaml", "\n{{ fail (print .Values.token (b64enc .Values.token) .Values.pin) }}")]);
    let error = refusal(Request { values_from: vec![json!({"token": "CANARY", "pin": 73915204})], ..source }).await;
    assert_eq!(error.message, "helm: execution error at (app/templates/a.yaml:2:3): ***e+07");
}

fn hook(name: &str, events: &str, weight: &str, policies: &str) -> String {
    let policies =
        if policies.is_empty() { String::new() } else { format!("helm.sh/hook-delete-policy: '{policies}'") };
    format!(
        "---\n{}  annotations: {{helm.sh/hook: '{events}', helm.sh/hook-weight: '{weight}', {policies}}}\n",
        config_map(name)
    )
}

/// Each object's name and our annotations on it, without their prefixes.
async fn marks(template: &str, revision: i64) -> Vec<String> {
    let rendered = render(Request { revision, ..chart(&[("templates/hooks.yaml", template)]) }).await;
    marks_of(&rendered.manifests)
}

fn marks_of(manifests: &[Manifest]) -> Vec<String> {
    let describe = |body: &Value| {
        let annotations =
            body["metadata"]["annotations"].as_object().unwrap().iter().filter(|(key, _)| !key.starts_with("helm.sh/"));
        let marks =
            annotations.map(|(key, value)| format!(" {}={}", key.split_once('/').unwrap().1, value.as_str().unwrap()));
        format!("{}:{}", body["metadata"]["name"].as_str().unwrap(), marks.collect::<String>())
    };
    let mut marks: Vec<_> = manifests.iter().map(|manifest| describe(&manifest.body)).collect();
    marks.sort();
    marks
}

#[tokio::test]
async fn hooks_become_waves_and_policies() {
    let template = [
        hook("a", "pre-install", "-5", ""),
        hook("b", "post-install, pre-upgrade", "5", "hook-succeeded, hook-failed"),
        hook("c", "post-upgrade,pre-rollback", "x", "before-hook-creation,hook-succeeded"),
        hook("d", "pre-install,post-install", "0", "hook-succeeded"),
        hook("e", "test", "5000", ""),
    ]
    .concat();
    let a = "a: apply-order=-106 reconcile-policy=once update-policy=recreate";
    let d_before = "d: apply-order=-101 purge-order=-1 reconcile-policy=once";
    let d_after = "d: apply-order=101 purge-order=201 reconcile-policy=once";
    let b = "b: apply-order=106 purge-order=201 reconcile-policy=once delete-on-failure=true";
    assert_eq!(marks(&template, 1).await, [a, b, d_before, d_after]);
    let b = "b: apply-order=-96 purge-order=-1 reconcile-policy=on-object-or-component-change delete-on-failure=true";
    let c = "c: apply-order=101 purge-order=201 reconcile-policy=on-object-or-component-change update-policy=recreate";
    assert_eq!(marks(&template, 2).await, [a, b, c, d_before, d_after]);
}

#[tokio::test]
async fn an_object_that_also_hooks_deletion_comes_twice() {
    let template = hook("a", "post-delete,post-install,pre-delete", "1", "hook-succeeded");
    let expected = [
        "a: apply-order=-100 purge-order=-1 hook=pre-delete,post-delete",
        "a: apply-order=102 purge-order=201 reconcile-policy=once",
    ];
    assert_eq!(marks(&template, 1).await, expected);
}

#[tokio::test]
async fn weights_of_any_size_keep_their_order_and_their_side() {
    let template = [
        hook("a", "pre-install", "-999999", "x"),
        hook("b", "pre-install", "500", "x"),
        hook("c", "post-install", "-999999", "x"),
    ];
    let expected = ["a: apply-order=-2", "b: apply-order=-1", "c: apply-order=101"];
    assert_eq!(marks(&template.concat(), 1).await, expected.map(|start| format!("{start} reconcile-policy=once")));
}

#[tokio::test]
async fn keep_orphans_own_annotations_win_and_a_hook_never_deletes_a_namespace() {
    let template = [
        format!("{}  annotations: {{helm.sh/resource-policy: keep}}\n", config_map("a")),
        hook("b", "pre-install", "0", "x").replace("{helm", "{component-operator.cs.sap.com/apply-order: '7', helm"),
        hook("c", "pre-install", "0", "before-hook-creation,hook-succeeded").replace("ConfigMap", "Namespace"),
    ];
    let expected = [
        "a: delete-policy=orphan",
        "b: apply-order=7 reconcile-policy=once",
        "c: apply-order=-101 reconcile-policy=once",
    ];
    assert_eq!(marks(&template.concat(), 1).await, expected);
}

#[tokio::test]
async fn odd_annotations_mean_what_they_mean_to_helm() {
    let annotated = |name, annotations| format!("---\n{}  annotations: {{{annotations}}}\n", config_map(name));
    let template = [
        annotated("a", "helm.sh/resource-policy: ' Keep '"),
        annotated("b", "helm.sh/resource-policy: other"),
        annotated("c", "helm.sh/hook: 'pre-install,crd-install'"),
        annotated("d", "helm.sh/hook: ''"),
        annotated("e", "helm.sh/hook: Pre-Install, helm.sh/hook-delete-policy: ''"),
        annotated("f", "helm.sh/hook: pre-install, helm.sh/hook-delete-policy: null"),
    ];
    let expected = [
        "a: delete-policy=orphan",
        "b: delete-policy=orphan-on-delete",
        "e: apply-order=-101 reconcile-policy=once",
        "f: apply-order=-101 reconcile-policy=once",
    ];
    assert_eq!(marks(&template.concat(), 1).await, expected);
}

#[tokio::test]
async fn tests_are_set_aside_and_move_no_other_hook() {
    let template = [hook("a", "test,post-install", "1", ""), hook("b", "test-success", "5000", "hook-succeeded")];
    let rendered = render(chart(&[("templates/hooks.yaml", &template.concat())])).await;
    assert_eq!(marks_of(&rendered.manifests), ["a: apply-order=102 reconcile-policy=once update-policy=recreate"]);
    let expected = [
        "a: apply-order=-2 reconcile-policy=on-object-or-component-change update-policy=recreate",
        "b: apply-order=-1 purge-order=-1 reconcile-policy=on-object-or-component-change",
    ];
    assert_eq!(marks_of(&rendered.tests), expected);
}

#[tokio::test]
async fn the_notes_are_those_of_the_top_chart_and_run_once() {
    let notes = "{{ define \"n\" }}#{{ end }}{{ $_ := set .Values \"runs\" (add1 .Values.runs) -}}
        {{ .Template.Name }} {{ include \"n\" . }} {{ .Values.drawn }}{{ .Values.absent }}\n---\n: {{ .Release.Name }}\n";
    let source = chart(&[
        ("templates/NOTES.txt", notes),
        ("templates/a.yaml", "{{ $_ := set .Values \"drawn\" (randAlpha 9) }}"),
        ("templates/A.yaml", &with_data("{{ toJson .Values }}")),
        ("charts/sub/Chart.yaml", SUBCHART_YAML),
        ("charts/sub/templates/NOTES.txt", "of the subchart"),
    ]);
    let rendered = render(source).await;
    let data = &rendered.manifests[0].body["data"];
    assert_eq!(data["runs"], 1);
    let expected = format!("app/templates/NOTES.txt # {}\n---\n: shop\n", data["drawn"].as_str().unwrap());
    assert_eq!(rendered.notes, Some(expected));

    assert_eq!(render(chart(&[("templates/NOTES.txt", "{{/* none */}}\n")])).await.notes, None);
    let error = refusal(chart(&[("templates/NOTES.txt", "\n{{ required \"no host\" .Values.host }}")])).await;
    assert_says(&error, "(app/templates/NOTES.txt:");
    assert_says(&error, "no host");
}
