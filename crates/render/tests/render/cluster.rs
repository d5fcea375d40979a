//! Charts and templates against a real API server.

use std::sync::{Arc, LazyLock};

use futures::future::BoxFuture;
use serde_json::{Value, json};
use tidewright_render::{Cluster, ErrorKind, Request, Target};
use tidewright_sandbox::{Options, Sandbox};

use crate::support::*;

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    let sandbox = Sandbox::start_blocking(Options::default()).unwrap();
    for arguments in ["create secret generic db --from-literal=password=CANARY", "label secret db tier=data"] {
        let mut kubectl = std::process::Command::new("kubectl");
        kubectl.arg("--kubeconfig").arg(sandbox.kubeconfig()).arg("--cache-dir").arg(sandbox.dir().join("cache"));
        output_of(kubectl.arg("--namespace=default").args(arguments.split(' ')));
    }
    sandbox
});

/// The administrator at the destination, and a user without rights everywhere else.
struct Real {
    client: kube::Client,
    has_rights: bool,
}

impl Cluster for Real {
    fn get<'a>(&'a self, target: Target<'a>, path: &'a str) -> BoxFuture<'a, Result<Option<Value>, String>> {
        Box::pin(async move {
            let mut request = http::Request::get(path);
            if !self.has_rights || target != Target::Destination {
                request = request.header("Impersonate-User", if target == Target::Local { "local" } else { "nobody" });
            }
            match self.client.request(request.body(Vec::new()).unwrap()).await {
                Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
                reply => reply.map(Some).map_err(|error| error.to_string()),
            }
        })
    }
}

fn connected(request: Request, has_rights: bool) -> Request {
    Request { cluster: Some(Arc::new(Real { client: SANDBOX.client(), has_rights })), ..request }
}

fn chart_of(data: &str) -> Request {
    connected(chart(&[("templates/a.yaml", &with_data(data))]), true)
}

fn template_of(data: &str) -> Request {
    connected(request(&[("a.yaml", &with_data(data))]), true)
}

#[tokio::test]
async fn a_chart_sees_the_capabilities_of_the_cluster_and_not_helms_defaults() {
    let source = chart_of(
        r#"[{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}, {{ .Capabilities.APIVersions.Has "policy/v1beta1" }},
        {{ .Capabilities.KubeVersion.Version }}]"#,
    );
    let version = SANDBOX.client().apiserver_version().await.unwrap().git_version;
    let rendered = render(source).await;
    assert_eq!(rendered.manifests[0].body["data"], json!([true, false, version]));
    assert!(rendered.used_discovery && !rendered.used_lookup && !rendered.repeatable);
}

#[tokio::test]
async fn a_chart_may_hold_kinds_that_the_cluster_lacks_and_objects_that_it_has() {
    let template = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: default}}";
    assert_eq!(render(connected(chart(&[("templates/a.yaml", template)]), true)).await.manifests.len(), 2);
}

#[tokio::test]
async fn a_chart_looks_up_objects_and_lists() {
    let rendered = render(chart_of(
        r#"[{{ (lookup "v1" "Secret" "default" "db").data.password | b64dec }}, {{ lookup "v1" "Secret" "default" "absent" | toJson }},
        {{ len (lookup "v1" "Secret" "default" "").items }}, {{ (lookup "v1" "Namespace" "" "default").kind }}]"#,
    ))
    .await;
    assert_eq!(rendered.manifests[0].body["data"], json!(["CANARY", {}, 1, "Namespace"]));
    assert!(rendered.used_lookup);
}

#[tokio::test]
async fn a_refused_lookup_fails_the_render_and_does_not_look_like_absence() {
    let lookup = r#"{{ lookup "v1" "Secret" "default" "db" | toJson }}"#;
    for source in [chart_of(lookup), template_of(lookup)] {
        let error = refusal(connected(source, false)).await;
        assert_says(&error, "is forbidden");
        assert_eq!(error.kind, ErrorKind::Cluster);
    }
}

#[tokio::test]
async fn a_secret_that_was_looked_up_is_masked_in_errors() {
    let leak = r#"{{ $data := (lookup "v1" "Secret" "default" "db").data }}{{ fail (print "saw " $data.password " " (b64dec $data.password) ".") }}"#;
    for source in [chart_of(leak), template_of(leak)] {
        assert_says(&refusal(source).await, "saw *** ***.");
    }
}

#[tokio::test]
async fn a_lookup_cannot_name_a_subresource() {
    for arguments in [
        r#""v1" "Namespace" "" "default/status""#,
        r#""v1" "Secret" ".." "db""#,
        r#""v1/../v1" "Secret" "default" "db""#,
    ] {
        let lookup = format!("{{{{ lookup {arguments} | toJson }}}}");
        assert_says(&refusal(template_of(&lookup)).await, "not valid");
        assert_says(&refusal(chart_of(&lookup)).await, "error calling lookup");
    }
}

#[tokio::test]
async fn templates_look_up_objects_lists_versions_and_kinds() {
    let rendered = render(template_of(
        r#"[{{ (mustLookup "v1" "Secret" "default" "db").data.password | b64dec }}, {{ lookup "v1" "Secret" "default" "absent" | toJson }},
        {{ (index (lookupList "v1" "Secret" "" "tier in (data)") 0).kind }}, {{ lookupList "v1" "Secret" "default" "tier=web" | len }},
        {{ kubernetesVersion.Major }}, {{ range apiResources }}{{ if eq .GroupVersion "batch/v1" }}{{ (index .APIResources 0).Kind }}{{ end }}{{ end }}]"#,
    ))
    .await;
    assert_eq!(rendered.manifests[0].body["data"], json!(["CANARY", {}, "Secret", 0, 1, "CronJob"]));
    assert!(rendered.used_lookup && rendered.used_discovery && !rendered.repeatable && !rendered.uses_revision);
}

#[tokio::test]
async fn each_lookup_goes_to_its_own_cluster_and_says_why_it_failed() {
    for (call, cause) in [
        (r#"mustLookup "v1" "Secret" "default" "absent""#, r#"a.yaml:5: mustLookup: there is no Secret "absent""#),
        (r#"lookup "example.com/v1" "Widget" "default" "a""#, "the cluster serves no Widget in example.com/v1"),
        (r#"lookup "v1" "Secret" "default" """#, "the name is empty"),
        (r#"lookup "v1" "Secret""#, "takes 4 arguments, not 2"),
        (r#"localLookup "v1" "Secret" "default" "db""#, r#"User "local" cannot get"#),
        (r#"lookupListWithKubeConfig "v1" "Secret" "default" "" "a kubeconfig""#, r#"User "nobody" cannot list"#),
    ] {
        assert_says(&refusal(template_of(&format!("{{{{ {call} }}}}"))).await, cause);
    }
}

fn definition(kind: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.coming.example")},
        "spec": {
            "group": "coming.example", "scope": "Namespaced", "names": {"plural": plural, "kind": kind},
            "versions": [{"name": "v1", "served": true}, {"name": "v2", "served": false}],
        },
    });
    definition.to_string()
}

#[tokio::test]
async fn a_chart_knows_the_kinds_in_the_crds_of_itself_and_its_enabled_subcharts() {
    let asked = ["v1", "v1/Gadget", "v2/Gadget", "v1/Widget"];
    let probe = asked.map(|kind| format!("{{{{ .Capabilities.APIVersions.Has `coming.example/{kind}` }}}}")).join(", ");
    let source = chart(&[
        (
            "Chart.yaml",
            "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0, condition: wanted}]}",
        ),
        ("crds/a.yaml", &definition("Gadget")),
        ("charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}"),
        ("charts/sub/crds/b.json", &definition("Widget")),
        ("templates/a.yaml", &with_data(&format!("[{probe}]"))),
    ]);
    for (wanted, skip_crds, objects, expected) in [
        (true, false, 3, [true, true, false, true]),
        (false, false, 2, [true, true, false, false]),
        (true, true, 1, [false; 4]),
    ] {
        let request = Request { values: json!({"wanted": wanted}), skip_crds, ..source.clone() };
        let manifests = render(connected(request, true)).await.manifests;
        assert_eq!((manifests.len(), &manifests[objects - 1].body["data"]), (objects, &json!(expected)));
    }
}

#[tokio::test]
async fn a_kind_that_the_chart_brings_has_no_instances_yet() {
    let lookups = "[{{ lookup `coming.example/v1` `Gadget` `default` `a` | toJson }}, \
        {{ (lookup `coming.example/v1` `Gadget` `default` ``).items | toJson }}]";
    let source = chart(&[("crds/a.yaml", &definition("Gadget")), ("templates/a.yaml", &with_data(lookups))]);
    assert_eq!(render(connected(source, true)).await.manifests[1].body["data"], json!([{}, []]));
}
