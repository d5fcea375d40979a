//! Whatever chart we render without Helm, Helm must render alike.

mod cases;
mod generated;
mod public;

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::{Value, json};
use tidewright_render::{Cluster, Rendered, Renderer, Request, Target};

/// Serves a few kinds, and one Secret.
struct Small;

impl Cluster for Small {
    fn get<'a>(&'a self, _: Target<'a>, path: &'a str) -> BoxFuture<'a, Result<Option<Value>, String>> {
        let list = |group_version: &str, kinds: &[&str]| {
            let resource = |kind: &&str| {
                let (name, namespaced) = (format!("{}s", kind.to_lowercase()), *kind != "Namespace");
                json!({"name": name, "kind": kind, "namespaced": namespaced, "verbs": ["get", "list"]})
            };
            json!({"groupVersion": group_version, "resources": kinds.iter().map(resource).collect::<Value>()})
        };
        let groups = ["apps/v1", "policy/v1"].map(|it| json!({"versions": [{"groupVersion": it}]}));
        let secret = json!({"metadata": {"name": "db", "generation": 3000000}, "data": {"password": "c2VjcmV0"}});
        let answer = match path {
            "/version" => json!({"gitVersion": "v1.34.3-gke.1", "major": "1", "minor": "34+"}),
            "/apis" => json!({"groups": groups}),
            "/api/v1" => list("v1", &["ConfigMap", "Namespace", "PersistentVolumeClaim", "Secret", "Service"]),
            "/apis/apps/v1" => list("apps/v1", &["Deployment", "StatefulSet"]),
            "/apis/policy/v1" => list("policy/v1", &["PodDisruptionBudget"]),
            "/api/v1/secrets" => json!({"apiVersion": "v1", "kind": "SecretList", "metadata": {}, "items": [secret]}),
            "/api/v1/namespaces/apps/secrets/db" => {
                json!({"apiVersion": "v1", "kind": "Secret", "metadata": secret["metadata"], "data": secret["data"]})
            }
            _ => Value::Null,
        };
        Box::pin(async { Ok(Some(answer).filter(|answer| !answer.is_null())) })
    }
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Same,
    /// With the reason, unless Helm refused the chart.
    LeftToHelm(String),
    Differs(String),
}

fn gist(rendered: &Rendered) -> Value {
    let all = [&rendered.manifests, &rendered.tests, &rendered.rollback_hooks];
    let all = all.map(|manifests| manifests.iter().map(|it| json!({&it.origin: it.body})).collect::<Value>());
    json!([all, rendered.notes, rendered.warnings, rendered.used_lookup])
}

/// Where the two differ, except at places where `again`, a second render of ours, differs too: those are random.
fn difference(ours: &Value, again: &Value, helms: &Value, path: &str) -> Option<String> {
    match (ours, helms) {
        (Value::Object(left), Value::Object(right)) if left.keys().eq(right.keys()) => {
            left.iter().find_map(|(key, it)| difference(it, &again[key], &helms[key], &format!("{path}/{key}")))
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            left.iter().enumerate().find_map(|(at, it)| difference(it, &again[at], &helms[at], &format!("{path}/{at}")))
        }
        (Value::String(_), Value::String(_)) if ours != again => None,
        _ => (ours != helms)
            .then(|| format!("{path}\n  ours: {:.900}\n  helm: {:.900}", ours.to_string(), helms.to_string())),
    }
}

async fn compare(request: Request) -> Verdict {
    let request = Request { cluster: Some(Arc::new(Small)), ..request };
    let ours = || async { Renderer::default().render(request.clone()).await };
    let first = match ours().await {
        Ok(Rendered { left_to_helm: Some(reason), .. }) => return Verdict::LeftToHelm(reason),
        Ok(rendered) => gist(&rendered),
        Err(error) if error.message.starts_with("helm: ") => return Verdict::LeftToHelm(String::new()),
        Err(error) => json!(error.message),
    };
    let outcome =
        |result: Result<Rendered, tidewright_render::Error>| result.map_or_else(|it| json!(it.message), |it| gist(&it));
    let helms = outcome(Renderer::default().always_running_helm().render(request.clone()).await);
    if first == helms {
        return Verdict::Same;
    }
    difference(&first, &outcome(ours().await), &helms, "").map_or(Verdict::Same, Verdict::Differs)
}
