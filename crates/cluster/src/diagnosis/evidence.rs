//! Log lines and warning events, for the person at a terminal. They must go into nothing that is stored.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use serde::Serialize;
use serde_json::Value;
use tidewright_engine::{Mask, ObjectKey};

use super::Cause;
use crate::{Client, View, encode};

const LOG_LINES: usize = 10;
const LOG_BYTES: usize = 64 << 10;
const EVENTS: usize = 5;
const MOST_SECRETS: usize = 50;
const LONGEST_READ: Duration = Duration::from_secs(5);

#[derive(Serialize)]
pub struct Evidence {
    /// The member.
    pub object: ObjectKey,
    /// The Pod and container that `log` is of.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub container: String,
    pub log: Vec<String>,
    pub events: Vec<String>,
}

impl Evidence {
    /// What `client` may not read is left out. `None` if that is all.
    pub async fn of(client: &Client, member: &ObjectKey, cause: Option<&Cause>, mask: &Mask) -> Option<Self> {
        let namespace = format!("/api/v1/namespaces/{}", encode(member.namespace.as_deref().unwrap_or("default")));
        let pod = cause.filter(|cause| cause.object.is("", "Pod"));
        let culprit = cause.map(|cause| &cause.object).filter(|culprit| *culprit != member);
        let events = join_all([member].into_iter().chain(culprit).map(|key| events_of(client, &namespace, key)));
        let of_pod = async {
            let Some(cause) = pod else { return Default::default() };
            let path = format!("{namespace}/pods/{}", encode(&cause.object.name));
            tokio::join!(log_of(client, &path, cause), secrets_of(client, &namespace, &path))
        };
        let (events, (log, mut secrets)): (_, (String, Mask)) =
            tokio::time::timeout(LONGEST_READ, async { tokio::join!(events, of_pod) }).await.ok()?;
        secrets.absorb(mask);
        let shown = |text: &str| format!("{text:.500}");
        let log: Vec<_> = secrets.apply(&log).lines().map(shown).collect();
        let events: Vec<_> = events.iter().flatten().map(|event| shown(&secrets.apply(event))).collect();
        let container = pod.and_then(|it| Some(format!("{}/{}", it.object.name, it.container.as_ref()?)));
        let container = container.filter(|_| !log.is_empty()).unwrap_or_default();
        (!log.is_empty() || !events.is_empty()).then(|| Self { object: member.clone(), container, log, events })
    }
}

async fn events_of(client: &Client, namespace: &str, key: &ObjectKey) -> Vec<String> {
    let name = key.name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
    let selector = format!("type=Warning,involvedObject.kind={},involvedObject.name={name}", key.kind);
    let (collection, query) = (format!("{namespace}/events"), format!("fieldSelector={}", encode(&selector)));
    let mut events = Vec::new();
    let take = |event: Value| {
        let text = |value: &Value| value.as_str().unwrap_or_default().trim().to_owned();
        let at = [&event["lastTimestamp"], &event["metadata"]["creationTimestamp"]].map(text).into_iter().max();
        events.push((at, format!("{key}: {}: {}", text(&event["reason"]), text(&event["message"]))));
    };
    let _ = client.for_each(&collection, &query, View::Whole, take).await;
    events.sort();
    events.drain(events.len().saturating_sub(EVENTS)..).map(|(_, event)| event).collect()
}

async fn log_of(client: &Client, pod: &str, Cause { container, has_restarted, .. }: &Cause) -> String {
    let Some(container) = container else { return String::new() };
    let options = format!("container={}&tailLines={LOG_LINES}&limitBytes={LOG_BYTES}", encode(container));
    client.get_text(&format!("{pod}/log?{options}&previous={has_restarted}")).await.unwrap_or_default()
}

/// The values of the Secrets that the Pod is given, which it may have printed.
async fn secrets_of(client: &Client, namespace: &str, pod: &str) -> Mask {
    let (mut names, pod) = (BTreeSet::new(), client.get(pod, View::Whole).await.unwrap_or_default());
    collect_secret_names(&pod["spec"], &mut names);
    let read = async |name: &str| client.get(&format!("{namespace}/secrets/{}", encode(name)), View::Whole).await;
    let mut mask = Mask::default();
    join_all(names.into_iter().take(MOST_SECRETS).map(read)).await.iter().flatten().for_each(|it| mask.add_secret(it));
    mask
}

fn collect_secret_names<'a>(value: &'a Value, names: &mut BTreeSet<&'a str>) {
    value.as_array().into_iter().flatten().for_each(|item| collect_secret_names(item, names));
    for (field, value) in value.as_object().into_iter().flatten() {
        match field.as_str() {
            "secret" | "secretRef" | "secretKeyRef" => {
                names.extend(value["name"].as_str().or(value["secretName"].as_str()))
            }
            _ => collect_secret_names(value, names),
        }
    }
}
