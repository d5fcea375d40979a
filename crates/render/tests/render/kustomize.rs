use serde_json::json;
use tidewright_render::{Request, Templating};

use crate::support::*;

#[tokio::test]
async fn an_overlay_may_use_anything_in_its_source() {
    let source = request(&[
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", &with_data("{answer: yes, literal: '{{ .x }}'}")),
        ("shared/motd", "hello"),
        ("plugins/kustomization.yaml", "resources: [patch.yaml]"),
        ("plugins/patch.yaml", "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: patch.yaml}"),
        ("prod/patch.yaml", &with_data("{fromPlugin: x}")),
        (
            "prod/kustomization.yaml",
            &format!(
                "resources: [../base]
namespace: {{{{ namespace }}}}
configMapGenerator: [{{name: motd, files: [text=../shared/motd], options: {{disableNameSuffixHash: true}}}}]
patchesStrategicMerge: [{}]
transformers: [../plugins, '{{apiVersion: builtin, kind: PrefixTransformer, metadata: {{name: p}}, prefix: x-, fieldSpecs: [{{path: metadata/name}}]}}']",
                json!(with_data("{inline: x}"))
            ),
        ),
    ]);
    let rendered = render(Request { path: "prod".into(), ..source }).await;
    assert_eq!(names(&rendered.manifests), ["x-motd", "x-probe"]);
    assert_eq!(rendered.manifests[0].body["data"], json!({"text": "hello"}));
    assert_eq!(
        rendered.manifests[1].body["data"],
        json!({"answer": "yes", "literal": "{{ .x }}", "inline": "x", "fromPlugin": "x"})
    );
    assert_eq!(rendered.manifests[1].origin, "prod/kustomization.yaml");
    assert!(rendered.repeatable);
}

#[tokio::test]
async fn no_field_leads_to_a_file_outside_or_to_the_network() {
    let tripwire = Tripwire::new();
    let outside = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&outside, config_map("outside")).unwrap();
    let absolute = outside.path().display().to_string();
    let plugin =
        |fields: &str| format!("transformers: ['{{apiVersion: builtin, kind: X, metadata: {{name: p}}, {fields}}}']");
    let mut kustomizations = ["resources", "Resources", "reſources", "bases", "components", "crds", "configurations"]
        .into_iter()
        .chain(["patchesStrategicMerge", "generators", "transformers", "validators"])
        .map(|field| format!("{field}: [PLACE]"))
        .collect::<Vec<_>>();
    kustomizations
        .extend(["patches", "patchesJson6902", "replacements"].map(|field| format!("{field}: [{{path: PLACE}}]")));
    kustomizations.push("openapi: {path: PLACE}".into());
    for sources in ["files: [PLACE]", "files: [key=PLACE]", "envs: [PLACE]", "env: PLACE"] {
        kustomizations.extend(
            ["configMapGenerator", "secretGenerator"].map(|field| format!("{field}: [{{name: a, {sources}}}]")),
        );
        kustomizations.push(plugin(sources));
    }
    kustomizations.extend(
        ["path: PLACE", "paths: [PLACE]", "targetFilePath: PLACE", "replacements: [{path: PLACE}]"].map(plugin),
    );
    for kustomization in kustomizations {
        for (place, cause) in [
            (absolute.clone(), "leads outside the source"),
            (format!("../../../../../..{absolute}"), "leads outside the source"),
            (format!("{}/a.yaml", tripwire.url()), "remote bases and URLs are not allowed"),
        ] {
            let source = request(&[("kustomization.yaml", &kustomization.replace("PLACE", &place))]);
            assert_says(&refusal(Request { templating: Templating::Off, ..source }).await, cause);
        }
    }
    tripwire.assert_untouched();
}

#[tokio::test]
async fn what_could_run_a_program_or_hide_a_path_is_refused() {
    for (kustomization, cause) in [
        ("resources: ['git@localhost:team/repository']", "remote bases"),
        ("helmCharts: [{name: a}]", "cannot run Helm"),
        ("generators: ['{apiVersion: builtin, kind: HelmChartInflationGenerator}']", "only the built-in"),
        ("generators: [exec.yaml]", "exec.yaml:1: Exec: only the built-in"),
        ("transformers: [patched]", "patched/kustomization.yaml: patches: a directory of generators or transformers"),
        ("patchesStrategicMerge: [\"a: b\\n/../../x\"]", "could also be read as a path"),
        ("future: [x]", "future: unknown field"),
        ("resources: [absent.yaml]", "kustomization.yaml: resources: \"absent.yaml\" is not in the source"),
    ] {
        let source = request(&[
            ("kustomization.yaml", kustomization),
            ("exec.yaml", "{apiVersion: example.com/v1, kind: Exec}"),
            ("patched/kustomization.yaml", "patches: []"),
        ]);
        assert_says(&refusal(source).await, cause);
    }
}

#[tokio::test]
async fn kustomizes_errors_show_no_secret_and_no_temporary_path() {
    for (kustomization, cause) in [
        ("resources: [secret.yaml]", "missing metadata.name"),
        ("secretGenerator: [{name: a, literals: [CANARY]}]", "invalid literal source"),
        ("secretGenerator: [{name: a, literals: [a=CANARY, a=CANARY]}]", "illegally repeats the key"),
    ] {
        let secret = "{apiVersion: v1, kind: Secret, metadata: {}, stringData: {a: CANARY}}";
        let error = refusal(request(&[("kustomization.yaml", kustomization), ("secret.yaml", secret)])).await;
        assert_says(&error, cause);
        assert!(!error.message.contains("CANARY") && !error.message.contains("tidewright-render"), "{error}");
    }
}
