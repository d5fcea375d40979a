//! One chart for each thing that a template can see, and for each place where we must step aside.

use serde_json::json;
use tidewright_render::{Files, Request};

use super::{Verdict, compare};
use crate::support::*;

const FILES: [(&str, &str); 6] = [
    ("values.yaml", "text: a\nlist: [b, a]\nnested: {deep: {n: 1000000}}\nblock: |\n  no end"),
    ("conf/a.ini", "\u{feff}x = 1\ny = 2\n"),
    ("conf/more/b.ini", "z"),
    ("Chart.lock", "{generated: '2026-01-01T10:00:00.5+02:00', digest: 'sha256:0', dependencies: []}"),
    (
        "crds/a.yaml",
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ws.a.example},
        spec: {group: a.example, names: {kind: W, plural: ws}, versions: [{name: v1, served: true}]}}",
    ),
    ("templates/NOTES.txt", "Hello, {{ .Release.Name }}\n# {{ .Values.missing }}\n"),
];

fn printing(expressions: &str) -> Request {
    let lines = expressions.lines().map(|it| format!("- {{{{ {} | toString | b64enc | quote }}}}\n", it.trim()));
    let template = format!("{}printed:\n{}", config_map("probe"), lines.collect::<String>());
    chart(&[&FILES[..], &[("templates/probe.yaml", &template)]].concat())
}

#[tokio::test]
async fn templates_see_what_they_see_in_helm() {
    let request = printing(
        r##"toJson .Release
        toYaml .Chart
        toJson .Template
        toJson .Values
        list (typeOf .) (typeOf .Values) (typeOf .Values.AsMap) (typeOf .Files) (typeOf .Chart) (typeOf .Template)
        list (typeOf .Release.Revision) (typeOf .Values.exact) (typeOf (set .Values "k" 1)) (typeOf (deepCopy .Values))
        list .Chart.Annotations.missing (eq .Chart.Annotations nil) (keys .Subcharts) (keys . | sortAlpha)
        list .Capabilities.KubeVersion.Version .Capabilities.KubeVersion.GitVersion .Capabilities.KubeVersion.Minor
        list (.Capabilities.APIVersions.Has "v1") (.Capabilities.APIVersions.Has "apps/v1/Deployment")
        list (.Capabilities.APIVersions.Has "apps") (.Capabilities.APIVersions.Has "a.example/v1/W")
        hasKey (.Values.missing) "a"
        regexReplaceAll "(a)(?P<n>b)" "ab" "$1 ${2}x $2x $n $$1 $ $0 $"
        (deepCopy .).Capabilities.KubeVersion.Major
        (merge (dict "own" 1) .).Files.Get "conf/a.ini"
        list (.Files.Get "missing") (.Files.Lines "conf/a.ini") (.Files.Lines "missing") (.Files.GetBytes "conf/more/b.ini")
        list (len .Files) (.Files.Glob "conf/*").AsConfig (.Files.Glob "conf/**").AsSecrets (.Files.Glob "none").AsConfig
        list (len (.Files.Glob "**.ini")) (len (.Files.Glob "*.ini")) (len (.Files.Glob "*/*.ini")) (len (.Files.Glob "conf/**/*.ini"))
        list (fromYaml "") (fromYaml "# none" | toYaml) (fromYaml "---\na: 1e3") (fromJson "{\"a\": 12345678}")
        list (fromYaml "a: |\n  x\n" | toJson) (fromYaml "a: |\n  x\n " | toJson) (fromYaml "a: |-\n  x" | toJson) (fromYamlArray "- x" | toJson)
        lookup "v1" "Secret" "apps" "db"
        lookup "v1" "Secret" "" "" | toJson
        list (lookup "v1" "Secret" "apps" "none" | toJson) (lookup "v1" "Namespace" "apps" "none") (lookup "a.example/v1" "W" "" "")
        tpl "{{ define `x` }}{{ .Values.text }}{{ end }}{{ include `x` . }}{{ .Values.missing }}" ."##,
    );
    let (values, exact_values) = (json!({"exact": 7, "text": null}), json!({"exact": 7}));
    assert_eq!(compare(Request { values, exact_values, revision: 2, ..request }).await, Verdict::Same);
}

#[tokio::test]
async fn what_helm_may_see_otherwise_is_left_to_it() {
    for expression in [
        ".Capabilities",
        ".Capabilities.HelmVersion.Version",
        ".Capabilities.KubeVersion",
        "has `v1` .Capabilities.APIVersions",
        ".Values.YAML",
        "dig `text` `` .Values",
        "hasKey .Values.missing `a`",
        "indent (add 1 1) `a`",
        "b64dec `?`",
        "fromYaml `- a`",
        "fromYaml \"# none\\n---\\n---\\na: 1\"",
        "fromYaml \"a: |\\n  x\"",
        "regexReplaceAll `(a)` `a` `${HOME:-x}`",
        "regexReplaceAll `(a)` `a` `$01`",
        "regexReplaceAll `(a)` `a` `$é`",
        "toYaml (dict `<<` (dict `a` 1))",
        "toYaml (dict `a` \"\\x7f\")",
        "toYaml (dict (repeat 1100 `k`) 1)",
        "$l := splitList `,` `b,a` }}{{ $_ := sortAlpha (toStrings $l) }}{{ $l",
        "$l := splitList `,` `c,b,a` }}{{ $_ := sortAlpha (slice $l 0 2) }}{{ $l",
        "(deepCopy (dict `v` (semver `1.2.3`))).v",
        "toJson (list (index .Files `missing`))",
        "toJson (list .Files.missing)",
        "float64 `0x1p-2`",
        "minf 0.0 -0.0",
        "round 1.5 0 (int 1)",
        "tpl `{{ define \"gotpl\" }}x{{ end }}` .",
        "toToml .Values",
        "getHostByName `localhost`",
        "bitwiseAnd 1 1",
        "now | date `2006`",
        "(genCA `a` 1).Cert",
        "int 1e19",
        "regexMatch `(` `a`",
        "(.Files.Glob `conf/**/a.ini`).AsConfig",
        "lookup `none/v1` `W` `` ``",
        "$l := splitList `,` `b,a` }}{{ $_ := sortAlpha $l }}{{ $l",
        "required `it is needed` .Values.missing",
    ] {
        let verdict = compare(printing(expression)).await;
        assert!(matches!(verdict, Verdict::LeftToHelm(_)), "{expression}: {verdict:?}");
    }
}

#[tokio::test]
async fn documents_are_cut_and_ordered_as_in_helm() {
    let object = |kind: &str, more: &str| format!("apiVersion: v1\nkind: {kind}\nmetadata:\n  name: a\n{more}");
    let hook = |events: &str| format!("  annotations: {{helm.sh/hook: '{events}'}}\n");
    let texts = [
        object("A", "text: |\n  no end"),
        object("A", "text: |\n  end\n\n\n"),
        object("A", "text: |+\n  kept  \n\n  \n"),
        format!(
            "\n\n  {}---\n{}--- # remark\n{}---{}",
            object("B", "text: |+\n  x \n\n"),
            object("A", ""),
            object("Pod", ""),
            object("Secret", "")
        ),
        format!("---\n---\n# only a remark\n---\n\n---\n{}---\n", object("A", "")).replace('\n', "\r\n"),
        [object("Job", &hook("pre-install, test")), object("Z", ""), object("Secret", &hook("post-upgrade"))]
            .join("---\n"),
        format!(
            "{}---\n{}",
            object("Z", ""),
            object("List", "items: [{apiVersion: v1, kind: Pod, metadata: {name: a}}]")
        ),
    ];
    for text in texts {
        assert_eq!(compare(chart(&[("templates/a.yaml", &text)])).await, Verdict::Same, "{text}");
    }
    for text in [
        object("A", &hook("crd-install")),
        object("A", "  annotations: {a: {b: c}}"),
        object("A", "Metadata: {annotations: {helm.sh/hook: none}}"),
        object("A", "a: ["),
    ] {
        assert!(matches!(compare(chart(&[("templates/a.yaml", &text)])).await, Verdict::LeftToHelm(_)), "{text}");
    }
}

#[tokio::test]
async fn a_parent_overrides_the_definitions_of_a_packed_library() {
    let file = tar::EntryType::Regular;
    let library = gzip(&tar(&[
        ("lib/Chart.yaml", file, b"{apiVersion: v2, name: lib, version: 1.0.0, type: library}"),
        ("lib/templates/_a.tpl", file, b"{{ define `a` }}lib{{ end }}{{ define `b` }}lib{{ end }}"),
        ("lib/templates/never.yaml", file, b"{{ fail `never` }}"),
    ]));
    let mut request = chart(&[
        ("charts/lib-1.0.0.tgz", ""),
        ("templates/_a.tpl", "{{ define `a` }}first{{ end }}{{ define `b` }} {{ end }}"),
        ("templates/_b.tpl", "{{ define `a` }}second{{ end }}"),
        ("templates/a.yaml", &with_data("{a: {{ include `a` . }}, b: {{ include `b` . }} }")),
    ]);
    request.files = request.files.with_contents([("charts/lib-1.0.0.tgz".to_owned(), library.into())]);
    assert_eq!(data(request.clone()).await, json!({"a": "first", "b": "lib"}));
    assert_eq!(compare(request).await, Verdict::Same);
}

#[tokio::test]
async fn files_that_helm_reads_otherwise_are_left_to_it() {
    let pattern = |pattern: &str| json!({"properties": {"a": {"pattern": pattern}}}).to_string();
    let metadata = "apiVersion: v2\nname: app\nversion: 1.0.0\n";
    for (name, text) in [
        ("Chart.yaml", format!("{metadata}description: |\n  no end")),
        ("Chart.yaml", format!("{metadata}maintainers: [[a]]\n")),
        ("Chart.yaml", format!("{metadata}appversion: a\n")),
        ("Chart.yaml", format!("{metadata}appVersion: 1.10\n")),
        ("Chart.lock", "{generated: '2020-01-01 00:00Z', digest: a, dependencies: []}".into()),
        ("values.schema.json", pattern(r"\<A")),
        ("values.schema.json", pattern(r"\u0041")),
        ("values.schema.json", pattern("A**")),
        ("values.schema.json", r#"{"properties": {"b": {"enum": [1, 1.0]}}}"#.into()),
    ] {
        let mut request = chart(&[("values.yaml", "a: A"), ("templates/a.yaml", &config_map("a"))]);
        let others = request.files.iter().filter(|(other, _)| *other != name).map(|(name, it)| (name, it.clone()));
        request.files = Files::from_pairs(others.chain([(name, text.clone().into())])).unwrap();
        assert!(matches!(compare(request).await, Verdict::LeftToHelm(_)), "{text}");
    }
}

#[tokio::test]
async fn what_would_take_long_or_much_is_left_to_helm_and_its_limits() {
    let schema = |last: &str, levels: usize| {
        let name = |at: usize| if at == levels { last.to_owned() } else { format!("d{at}") };
        let doubling = (0..levels)
            .map(|at| (name(at), json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", name(at + 1))}); 2]})));
        let definitions: serde_json::Map<_, _> = doubling.chain([(name(levels), json!({}))]).collect();
        json!({"$defs": definitions, "$ref": "#/$defs/d0"}).to_string()
    };
    let aliases =
        (0..60).map(|at| json!({"name": "app", "version": "1.0.0", "alias": format!("a{at}"), "condition": "on"}));
    let parent =
        json!({"apiVersion": "v2", "name": "parent", "version": "1.0.0", "dependencies": aliases.collect::<Vec<_>>()});
    let (parent, large) = (parent.to_string(), format!("a: {}", "x".repeat(1 << 20)));
    let with_aliases = |name| {
        request(&[
            ("Chart.yaml", &parent),
            ("values.yaml", "'on': false"),
            ("charts/app/Chart.yaml", CHART_YAML),
            (name, &large),
        ])
    };
    for (request, reason) in [
        (chart(&[("values.schema.json", &schema("end", 17))]), "values.schema.json"),
        (chart(&[("values.schema.json", &schema(&"x".repeat(1000), 2))]), "values.schema.json"),
        (with_aliases("charts/app/large.txt"), "is large"),
        (with_aliases("charts/app/values.yaml"), "is large"),
    ] {
        let verdict = compare(request).await;
        assert!(matches!(&verdict, Verdict::LeftToHelm(given) if given.contains(reason)), "{verdict:?}");
    }
}
