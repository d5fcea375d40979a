use serde_json::json;
use tidewright_render::{ErrorKind, Renderer, Request, Templating};

use crate::support::*;

#[tokio::test]
async fn plain_files_and_templates_start_no_program() {
    let source = request(&[
        ("a.yaml", &config_map("{{ name }}-{{ namespace }}-{{ include \"suffix\" . }}")),
        ("b/_helpers.tpl", "{{ define \"suffix\" }}{{ .suffix }}{{ .absent }}{{ end }}"),
        ("b/c.yml", &config_map("plain")),
        ("local.yaml", &format!("{}  annotations: {{config.kubernetes.io/local-config: 'true'}}", config_map("local"))),
    ]);
    let renderer = Renderer::default().with_search_path("");
    let rendered = renderer.render(Request { values: json!({"suffix": "x"}), ..source }).await.unwrap();
    assert_eq!(names(&rendered.manifests), ["shop-apps-x", "plain"]);
    assert!(rendered.repeatable && !rendered.uses_revision && !rendered.used_lookup && !rendered.used_discovery);
}

#[tokio::test]
async fn braces_are_text_in_a_file_given_directly_and_with_templating_off() {
    let source = request(&[("a.yaml", &with_data("'{{ $labels.job }}'"))]);
    assert_eq!(data(Request { path: "a.yaml".into(), ..source.clone() }).await, "{{ $labels.job }}");
    assert_eq!(data(Request { templating: Templating::Off, ..source.clone() }).await, "{{ $labels.job }}");
    assert_says(&refusal(source).await, "a.yaml:5: ");
}

#[tokio::test]
async fn a_component_reads_the_files_that_component_operator_reads() {
    let json = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "json"}}"#;
    let source =
        request(&[(".dot/a.yaml", &config_map("dot")), (".b.yaml", "x"), ("c.json", json), ("dashboard.json", "{}")]);
    assert_eq!(names(&render(source.clone()).await.manifests), ["json"]);
    let rendered = render(Request { component: Some(json!({})), ..source }).await;
    assert_eq!(names(&rendered.manifests), ["dot"]);
    assert!(rendered.warnings[0].starts_with("c.json is left out"));
}

#[tokio::test]
async fn the_configuration_sets_suffix_delimiters_defaults_and_included_files() {
    let config = "{templateSuffix: .tpl, leftTemplateDelimiter: '<%', rightTemplateDelimiter: '%>',
        values: {a: default, b: default}, includedFiles: [../conf, ../motd]}";
    let template = with_data(
        r#"[<% .a %>, <% .b %>, '{{', <% readFile "../motd" | toString %>, <% listFiles "../conf/*.{x,y}" | toJson %>,
        <% listFiles "**.x" | toJson %>, <% existsFile "../other" %>, <% existsFile "b.yaml" %>]"#,
    );
    let source = request(&[
        ("app/.component-config.yaml", config),
        ("app/a.yaml.tpl", &template),
        ("app/b.yaml", &config_map("<% copied %>")),
        ("conf/1.x", ""),
        ("conf/2.y", ""),
        ("conf/deep/3.x", ""),
        ("motd", "hello"),
        ("other", ""),
    ]);
    let rendered = render(Request { path: "app".into(), values: json!({"b": "given"}), ..source }).await;
    assert_eq!(names(&rendered.manifests), ["probe", "<% copied %>"]);
    let expected = json!([
        "default",
        "given",
        "{{",
        "hello",
        ["../conf/1.x", "../conf/2.y"],
        ["../conf/1.x", "../conf/deep/3.x"],
        false,
        true
    ]);
    assert_eq!(rendered.manifests[0].body["data"], expected);
}

#[tokio::test]
async fn ignored_files_are_not_rendered_but_can_be_read() {
    let broken = "{{ broken";
    let source = request(&[
        (
            ".component-ignore",
            "# note\n/top.yaml\ndocs/\n*.skip.yaml\n!keep.skip.yaml\n!docs/back.yaml\na/**/z[0-9].yaml\n",
        ),
        ("0.yaml", &with_data("'{{ readFile \"top.yaml\" | toString }}'")),
        ("a/z1.yaml", broken),
        ("a/b/c/z2.yaml", broken),
        ("docs/back.yaml", broken),
        ("top.yaml", broken),
        ("x/a.skip.yaml", broken),
        ("x/docs/a.yaml", broken),
        ("x/keep.skip.yaml", &config_map("keep")),
        ("x/top.yaml", &config_map("deeper")),
    ]);
    let rendered = render(source).await;
    assert_eq!(names(&rendered.manifests), ["probe", "keep", "deeper"]);
    assert_eq!(rendered.manifests[0].body["data"], broken);
}

#[tokio::test]
async fn an_included_kustomization_is_rendered_with_its_own_configuration() {
    let source = |base_config| Request {
        path: "app".into(),
        values: json!({"b": "given"}),
        ..request(&[
            ("app/.component-config.yaml", "{includedKustomizations: [../base], values: {a: outer}}"),
            ("app/kustomization.yaml", "resources: [../base]"),
            ("base/.component-config.yaml", base_config),
            ("base/a.yaml", &config_map("{{ .a }}-{{ .b }}")),
        ])
    };
    assert_eq!(names(&render(source("values: {a: inner}")).await.manifests), ["inner-given"]);
    assert_says(&refusal(source("includedKustomizations: [../app]")).await, "cycle: app -> base -> app");
    assert_says(
        &refusal(source("includedFiles: [../../x]")).await,
        "base/.component-config.yaml: includedFiles: \"../../x\" leads outside",
    );
}

#[tokio::test]
async fn the_component_has_go_field_names_and_serialises_as_json() {
    let component = json!({
        "metadata": {"name": "web", "labels": {"tier": "front"}},
        "spec": {"sourceRef": {"fluxGitRepository": {"name": "git"}}},
        "status": {"lastAttemptedRevision": "main"},
    });
    let template = with_data(
        "[{{ component.Name }}, {{ component.ObjectMeta.Labels.tier }}, {{ component.Status.LastAttemptedRevision }},
        {{ quote component.Status.LastAttemptedDigest }}, {{ toJson component.Spec.SourceRef }}, {{ componentDigest }}, {{ componentRevision }}]",
    );
    let source = Request { component_digest: "abc".into(), revision: 3, ..request(&[("a.yaml", &template)]) };
    let rendered = render(Request { component: Some(component), ..source.clone() }).await;
    assert_eq!(
        rendered.manifests[0].body["data"],
        json!(["web", "front", "main", "", {"fluxGitRepository": {"name": "git"}}, "abc", 3])
    );
    assert!(rendered.uses_revision && rendered.repeatable);
    assert_says(&refusal(source).await, "the owner is not a Component");
}

#[tokio::test]
async fn a_template_that_asks_a_cluster_says_so_when_there_is_none() {
    for call in ["kubernetesVersion", r#"lookup "v1" "Secret" "a" "b""#] {
        assert_eq!(refusal(request(&[("a.yaml", &format!("{{{{ {call} }}}}"))])).await.kind, ErrorKind::NeedsCluster);
    }
}

fn unasked(pairs: &[(&str, &str)]) -> Request {
    Request { templating: Templating::Unsaid, ..request(pairs) }
}

#[tokio::test]
async fn printing_a_missing_value_unasked_is_an_error_and_for_a_component_a_warning() {
    for action in
        ["{{ .Status }}", "{{ .Status | quote }}", "{{ printf `%v` .Status }}", "{{ index . `a` }}", "{{ (.a).b }}"]
    {
        let source = unasked(&[("sub/a.yaml", &with_data(&format!("|\n  Alert {action}")))]);
        let error = refusal(source.clone()).await;
        assert_says(&error, "sub/a.yaml:6: a template action prints a value that nobody gave; pass --no-template");
        let warnings = render(Request { component: Some(json!({})), ..source }).await.warnings;
        assert!(
            matches!(&warnings[..], [only] if only.starts_with("sub/a.yaml:6: ") && only.contains("spec.template"))
        );
    }
    let broken = refusal(unasked(&[("a.yaml", &with_data("'{{ $labels.job }}'"))])).await;
    assert!(broken.message.starts_with("a.yaml:5: ") && broken.message.contains("--no-template"), "{broken}");
}

#[tokio::test]
async fn a_change_draws_a_warning_unless_something_says_that_templates_are_meant() {
    let (legend, alert) = (with_data("'{{namespace}}/{{ .a | default name }}'"), with_data("'{{ .Status }}'"));
    let rendered = render(unasked(&[("a.yaml", &legend), ("b.yaml", &config_map("b"))])).await;
    assert_eq!(rendered.manifests[0].body["data"], "apps/shop");
    assert!(matches!(&rendered.warnings[..], [only] if only.starts_with("a.yaml:5: ") && only.contains("--template")));

    let pairs = [("a.yaml", &*legend), ("b.yaml", &alert)];
    let switched = [Templating::Implied, Templating::On, Templating::Off]
        .map(|templating| Request { templating, ..request(&pairs) });
    for source in switched.into_iter().chain([unasked(&[pairs[0], pairs[1], (".component-config.yaml", "")])]) {
        assert_eq!(render(source).await.warnings, [""; 0]);
    }
}

#[tokio::test]
async fn a_file_that_the_build_does_not_use_cannot_fail_it() {
    let manifest = config_map("a");
    for text in ["{{PROJECT_ID}}", "{{ .a.b.c }}", "{{ .missing }}", "{{ open", "{{ kubernetesVersion }}"] {
        let plain = [("a.yaml", &*manifest), ("README.md", text), (".github/ci.yaml", text), ("dashboard.json", text)];
        let kustomized = [plain[0], ("kustomization.yaml", "resources: [a.yaml]"), ("unused.yaml", text)];
        for source in [unasked(&plain), request(&plain), unasked(&kustomized)] {
            let rendered = render(source).await;
            assert_eq!((names(&rendered.manifests), rendered.warnings.len()), (vec!["a"], 0), "{text}");
        }
        let generated = unasked(&[("kustomization.yaml", "configMapGenerator: [{name: a, files: [b]}]"), ("b", text)]);
        assert!(refusal(generated).await.message.starts_with("b:1: "), "{text}");
        assert!(refusal(unasked(&[("kustomization.yaml", text)])).await.message.starts_with("kustomization.yaml:1: "));
    }
}

#[tokio::test]
async fn a_helper_that_guards_defines_or_changes_values_has_a_part_in_the_build() {
    let (template, plain) = (config_map("{{ .a | default `a` }}"), config_map("a"));
    for text in ["{{ required `no host` .host }}", "{{ $_ := set . `a` .b.c }}", "{{ $_ := set . `a` typo }}"] {
        let pairs = [("a.yaml", &*template), ("_helper.tpl", text)];
        for source in [request(&pairs), unasked(&pairs)] {
            assert_says(&refusal(source).await, "_helper.tpl:1: ");
        }
        assert_eq!(names(&render(unasked(&[("a.yaml", &plain), pairs[1]])).await.manifests), ["a"]);
    }
    let source =
        request(&[("a.yaml", "{{ include `x` . }}"), ("_helper.tpl", "{{ define `x` }}\n{{ typo }}{{ end }}")]);
    assert_says(&refusal(source).await, "_helper.tpl:2: ");
}
