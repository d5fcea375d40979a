//! Turns a kubeconfig that a tenant wrote into a client configuration.

use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;
use tidewright_fetch::parse_url;

use crate::Tenancy;

const RUNS_A_PROGRAM: &str = "would run a program or use the operator's credentials; use a token or a certificate";
const NAMES_A_FILE: &str = "names a file of the operator; put the content into the kubeconfig";

const REFUSED: [(&str, &str, &str); 6] = [
    ("user", "exec", RUNS_A_PROGRAM),
    ("user", "auth-provider", RUNS_A_PROGRAM),
    ("user", "tokenFile", NAMES_A_FILE),
    ("user", "client-certificate", NAMES_A_FILE),
    ("user", "client-key", NAMES_A_FILE),
    ("cluster", "certificate-authority", NAMES_A_FILE),
];

/// No error quotes the text, and the libraries' errors are left out because they might.
pub async fn load(text: &[u8], tenancy: &Tenancy) -> Result<kube::Config, String> {
    let mut document = tidewright_yaml::value(text)
        .map_err(|error| format!("the kubeconfig is not YAML at line {}, column {}", error.line, error.column))?;
    if !document.is_object() {
        return Err("the kubeconfig is empty or not a map".to_owned());
    }
    for (part, field, why) in REFUSED {
        let entries = document.get_mut(format!("{part}s")).and_then(Value::as_array_mut).into_iter().flatten();
        for settings in entries.filter_map(|entry| entry.get_mut(part)?.as_object_mut()) {
            if settings.remove(field).is_some_and(|value| !value.is_null() && value != "") {
                return Err(format!("the kubeconfig's {part} has `{field}`, which {why}"));
            }
        }
    }
    let kubeconfig: Kubeconfig =
        serde_json::from_value(document).map_err(|_| "the kubeconfig has a field of the wrong type".to_owned())?;
    let context = kubeconfig.contexts.iter().find(|named| Some(&named.name) == kubeconfig.current_context.as_ref());
    let context = context.and_then(|named| named.context.as_ref());
    let context = context.ok_or("the kubeconfig's `current-context` is missing or names no context")?;
    let cluster = kubeconfig.clusters.iter().find(|named| named.name == context.cluster);
    let cluster =
        cluster.and_then(|named| named.cluster.as_ref()).ok_or("the kubeconfig's context names no cluster")?;
    let server = cluster.server.as_deref().unwrap_or_default();
    let proxy = cluster.proxy_url.as_deref().filter(|proxy| !proxy.is_empty());
    for (field, url) in [("server", server)].into_iter().chain(proxy.map(|proxy| ("proxy-url", proxy))) {
        let allowed = parse_url(url).and_then(|url| tenancy.allowed_hosts.check(&url));
        allowed.map_err(|cause| format!("the kubeconfig's `{field}`: {cause}"))?;
    }
    let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
    config.map_err(|_| "the kubeconfig's address or certificate authority is malformed".to_owned())
}
