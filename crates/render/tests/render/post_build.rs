use std::collections::BTreeMap;

use serde_json::{Value, json};
use tidewright_render::{Patch, PostBuild, Request, Templating};

use crate::support::*;

fn variables(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

fn substituting(manifest: &str, pairs: &[(&str, &str)]) -> Request {
    let post_build = PostBuild { substitute: variables(pairs), ..PostBuild::default() };
    Request { post_build, templating: Templating::Off, ..request(&[("a.yaml", manifest)]) }
}

#[tokio::test]
async fn the_forms_give_what_bash_gives() {
    let forms = "${V} ${U} ${U:-d} ${E:-d} ${E-d} ${U-d} ${U:=d} ${V:-d} ${U:-${V}-x} ${V:+alt} ${E:+alt} ${E+alt} ${#V} ${V^} ${V^^} \
        ${W,} ${W,,} ${V:2} ${V:2:3} ${V:(-3)} ${V:1:-1} ${V:99} ${V#*.} ${V##*.} ${V%.*} ${V%%.*} ${V#[a-c]?} ${V#z} ${V/./-} ${V//./-} \
        ${V/#ab/x} ${V/%gz/x} ${V//.} ${V//\\//_}";
    let pairs = [("V", "ab/c.tar.gz"), ("W", "ABC"), ("E", "")];
    for form in forms.split(' ').map(|form| form.replace("(-3)", " -3")) {
        let expected = output_of(std::process::Command::new("bash").env_clear().envs(pairs).args([
            "--norc",
            "-c",
            &format!("printf %s \"{form}\""),
        ]));
        let actual = data(substituting(&with_data(&json!({"k": form}).to_string()), &pairs)).await;
        assert_eq!(actual["k"], *String::from_utf8_lossy(&expected), "{form}");
    }
}

#[tokio::test]
async fn only_braces_expand_and_values_are_not_expanded_again() {
    let manifest = with_data("{'${K}': '$V $$V $${V} ${V} $(V) ${PATH}$'}");
    assert_eq!(
        data(substituting(&manifest, &[("V", "${K}"), ("K", "key")])).await,
        json!({"key": "$V $V ${V} ${K} $(V) $"})
    );
}

#[tokio::test]
async fn nothing_changes_without_variables_or_on_an_object_that_opts_out() {
    assert_eq!(data(substituting(&with_data("'${V}'"), &[])).await, "${V}");
    let manifest = format!(
        "{}  annotations: {{component-operator.cs.sap.com/disableSubstitution: 'true'}}\ndata: ${{V}}",
        config_map("a")
    );
    assert_eq!(data(substituting(&manifest, &[("V", "x")])).await, "${V}");
}

#[tokio::test]
async fn a_string_stays_a_string_through_substitution_and_patches() {
    for text in ["no", "0755", "12e03", "2024-01-02", "", "a #b", "a: b", "{x", "x\nother: y", "*a"] {
        let mut source = substituting(&with_data("{k: \"${V}\"}"), &[("V", text)]);
        source.post_build.images.push(json!({"name": "x", "newTag": "1"}));
        assert_eq!(data(source).await, json!({"k": text}));
    }
}

#[tokio::test]
async fn other_fields_take_the_type_of_the_value() {
    let manifest = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a, labels: {v: '${N}'}}
spec: {replicas: '${N}', list: '${L}', quoted: '${Q}', note: '${C}', env: [{value: '${N}'}], args: ['${N}']}";
    let rendered = render(substituting(manifest, &[("N", "3"), ("L", "[a, b]"), ("Q", "\"3\""), ("C", "3 #4")])).await;
    let body = &rendered.manifests[0].body;
    assert_eq!(body["metadata"]["labels"]["v"], "3");
    assert_eq!(
        body["spec"],
        json!({"replicas": 3, "list": ["a", "b"], "quoted": "3", "note": "3 #4", "env": [{"value": "3"}], "args": ["3"]})
    );
}

#[tokio::test]
async fn later_variables_win() {
    let mut source = substituting(&with_data("${A}${B}${C}"), &[("C", "c")]);
    source.post_build.substitute_from =
        vec![variables(&[("A", "a"), ("B", "x")]), variables(&[("B", "b"), ("C", "x")])];
    assert_eq!(data(source).await, "abc");
}

#[tokio::test]
async fn a_malformed_reference_is_refused_with_its_object_and_field() {
    let too_deep = format!("{}{}", "${U:-".repeat(100), "}".repeat(100));
    for text in ["${CANARY", "${}", "${CANARY.b}", "${V:CANARY}", "${U:?}", &too_deep] {
        let error = refusal(substituting(&with_data(&json!({"k": text}).to_string()), &[("V", "x")])).await;
        assert!(
            error.message.starts_with("a.yaml:1: ConfigMap probe: data.k: ") && !error.message.contains("CANARY"),
            "{error}"
        );
    }
}

fn patch(text: &str, target: Option<Value>) -> Patch {
    Patch { patch: text.into(), target }
}

#[tokio::test]
async fn patches_and_images_apply_and_objects_keep_their_order_and_origin() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: nginx}, {name: b, image: redis}]}}";
    let mut source = request(&[("a.yaml", pod), ("b.yaml", &with_data("{k: old}"))]);
    source.post_build.images = vec![json!({"name": "nginx", "newName": "mirror/nginx", "newTag": "1.10"})];
    source.post_build.patches = vec![
        patch(
            "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: b, $patch: delete}]}}",
            None,
        ),
        patch("- {op: replace, path: /data/k, value: new}", Some(json!({"kind": "ConfigMap"}))),
    ];
    let manifests = render(source.clone()).await.manifests;
    assert_eq!(manifests[0].body["spec"]["containers"], json!([{"name": "a", "image": "mirror/nginx:1.10"}]));
    assert_eq!((&*manifests[1].origin, &manifests[1].body["data"]["k"]), ("b.yaml:1", &json!("new")));

    source.post_build.patches[1].target = None;
    assert_says(&refusal(source).await, "postBuild: kustomize: ");
}

#[tokio::test]
async fn patches_reach_every_hook_of_one_name() {
    let hook = |event| format!("---\n{}  annotations: {{helm.sh/hook: '{event}'}}\n", config_map("probe"));
    let mut source = chart(&[("templates/a.yaml", &(hook("pre-install,pre-delete") + &hook("post-delete")))]);
    source.post_build.patches = vec![patch(&with_data("{k: new}"), None)];
    let manifests = render(source).await.manifests;
    assert_eq!(manifests.iter().map(|manifest| &manifest.body["data"]["k"]).collect::<Vec<_>>(), ["new"; 3]);
}

#[tokio::test]
async fn namesakes_keep_their_origins_through_patches_that_rename_them() {
    let hook = format!("{}  namespace: default\n  annotations: {{helm.sh/hook: pre-install}}\n", config_map("probe"));
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r, namespace: NS}}";
    let mut source = chart(&[
        ("crds/a.yaml", &role.replace("NS", "apps")),
        ("crds/b.yaml", &role.replace("NS", "''")),
        ("templates/a.yaml", &config_map("probe")),
        ("templates/b.yaml", &hook),
        ("templates/c.yaml", &config_map("other")),
    ]);
    let rename =
        "- {op: replace, path: /metadata/name, value: new}\n- {op: add, path: /metadata/annotations, value: {}}";
    source.post_build.patches = vec![
        patch(&format!("{}---\n{}data: {{k: new}}", with_data("{k: new}"), config_map("other")), None),
        patch(rename, Some(json!({"name": "probe"}))),
    ];
    let manifests = render(source).await.manifests;
    let origins = ["crds/a", "crds/b", "templates/a", "templates/b", "templates/c"].map(|at| format!("app/{at}.yaml"));
    assert_eq!(manifests.iter().map(|manifest| manifest.origin.clone()).collect::<Vec<_>>(), origins);
    assert_eq!(names(&manifests), ["r", "r", "new", "new", "other"]);
    assert!(manifests[2..].iter().all(|manifest| manifest.body["data"]["k"] == "new"));
    assert!(manifests.iter().all(|manifest| manifest.body["metadata"].get("annotations").is_none()));
}

#[tokio::test]
async fn tests_are_changed_too_but_cannot_fail_a_delivery() {
    let test = format!("{}  annotations: {{helm.sh/hook: test}}\ndata: {{v: '${{V}}'}}", config_map("probe"));
    let mut source = chart(&[("templates/a.yaml", &config_map("a")), ("templates/test.yaml", &test)]);
    source.post_build.substitute = variables(&[("V", "x")]);
    source.post_build.patches = vec![patch(&with_data("{k: new}"), None)];
    assert_eq!(render(source.clone()).await.tests[0].body["data"], json!({"k": "new", "v": "x"}));

    source.post_build.patches = vec![patch("- {op: remove, path: /absent}", Some(json!({"name": "probe"})))];
    let rendered = render(source).await;
    assert_eq!((names(&rendered.manifests), rendered.tests.len()), (vec!["a"], 0));
    assert!(rendered.warnings[0].starts_with("the chart's rollback hooks and tests are left out: postBuild: "));
}
