//! From the text that a template gave to its objects, cut and ordered as Helm does it.

use serde_json::Value;
use tidewright_engine::Manifest;
use tidewright_engine::annotations::HELM_HOOK;
use tidewright_yaml::Budget;

use super::doubt::{Result, doubt, ensure};
use crate::plain::unpack;

/// Other kinds follow by name.
const KIND_ORDER: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy \
    PodDisruptionBudget ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim \
    CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList \
    RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment \
    HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration \
    ValidatingWebhookConfiguration";
const HOOK_EVENTS: &str = "pre-install post-install pre-upgrade post-upgrade pre-delete post-delete pre-rollback \
    post-rollback test test-success";

pub fn objects(name: &str, output: &[u8], budget: &mut Budget) -> Result<Vec<Manifest>> {
    let unusual = || doubt(format!("the output of {name} is no plain stream of objects"));
    let text = str::from_utf8(output).ok().filter(|text| !text.contains(['\0', '\u{feff}', '\u{85}']));
    let mut bodies = Vec::new();
    for piece in pieces(text.ok_or_else(unusual)?)? {
        let documents = tidewright_yaml::documents_within(format!("{piece}\n").as_bytes(), budget);
        let documents = documents.ok().filter(|all| all.len() <= 1 && all.iter().all(|it| has_plain_head(&it.value)));
        bodies.extend(documents.ok_or_else(unusual)?.into_iter().map(|document| document.value));
    }
    bodies.sort_by_cached_key(|body| {
        let kind = body["kind"].as_str().unwrap_or_default();
        let rank = KIND_ORDER.split(' ').position(|known| known == kind);
        (!body["metadata"]["annotations"][HELM_HOOK].is_null(), rank.unwrap_or(usize::MAX), kind.to_owned())
    });
    let mut manifests = Vec::new();
    bodies.into_iter().try_for_each(|body| unpack(String::new(), body, &mut manifests)).map_err(|_| unusual())?;
    Ok(manifests)
}

/// Any line that starts with three dashes cuts. The white space around a piece goes, which a block of text can tell.
fn pieces(text: &str) -> Result<Vec<&str>> {
    let text = text.trim_start();
    let all: Vec<_> = text.strip_prefix("---").unwrap_or(text).split("\n---").collect();
    // Helm does not see the second of two cuts in a row, and leaves it to the parser.
    let is_plain =
        |piece: &str| piece.trim().is_empty() || piece[..piece.len() - piece.trim_start().len()].ends_with('\n');
    ensure(all.windows(2).all(|pair| !pair[0].trim().is_empty() || is_plain(pair[1])), "a document starts oddly")?;
    let last = all.len() - 1;
    let trimmed =
        all.into_iter().enumerate().map(|(at, it)| if at < last { it.trim_ascii_end() } else { it }.trim_start());
    Ok(trimmed.filter(|piece| !piece.is_empty()).collect())
}

/// Helm refuses a head that is not all text, and drops a hook for an event that it does not know.
fn has_plain_head(body: &Value) -> bool {
    let metadata = &body["metadata"];
    let is_event = |event: &str| HOOK_EVENTS.split(' ').any(|known| known == event.trim());
    let is_plain = |(key, value): (&String, &Value)| match value {
        Value::String(events) if key == HELM_HOOK => events.split(',').all(is_event),
        Value::Array(_) | Value::Object(_) => false,
        _ => key != HELM_HOOK,
    };
    // It also reads these names in any other case.
    let is_misspelt = |key: &String| {
        let key_as_read = key.to_lowercase().replace('ſ', "s");
        ["apiVersion", "kind", "metadata", "name", "annotations"]
            .iter()
            .any(|it| key != it && it.eq_ignore_ascii_case(&key_as_read))
    };
    ![body, metadata].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()).any(is_misspelt)
        && (metadata["name"].is_string() || metadata["name"].is_null())
        && metadata["annotations"].as_object().map_or(metadata["annotations"].is_null(), |all| all.iter().all(is_plain))
}
