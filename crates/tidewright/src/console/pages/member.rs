//! One member: as it is wanted and as it is, why it counts as ready or not, and its Pods.

use anyhow::Result;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Value, json};
use tidewright_cluster::preview::stored::{self, Sides};
use tidewright_cluster::{ApiError, Cluster, View};
use tidewright_engine::{Entry, Mask, ObjectKey};

use super::changes::{self, MOST_LINES};
use super::look::{Look, State};
use super::parts::{Page, Subject, evidence, notice, object, prose, quoted, stage_title, time};
use crate::console::watch::{Observer, Wire, Wires};
use crate::owner::{ready_condition, text};
use crate::terminal::plan::differences;

const MOST_PODS: usize = 100;

/// Changes when the page has to be made again.
pub fn stamp(Subject { picture, query, .. }: &Subject) -> String {
    let (key, status) = (query.member(), &picture.status);
    let (member, found) =
        (status.members().find(|it| it.object == key), status.evidence.iter().find(|it| it.object == key));
    json!([member, found, picture.versions.get(&key), status.owner.course.history.last()]).to_string()
}

async fn read(cluster: &Cluster, Entry { key, version, .. }: &Entry) -> Result<Option<Value>, ApiError> {
    let Some(resource) = cluster.discovery.resolve_any(&key.group_kind(), version).await? else { return Ok(None) };
    cluster.client.find(&resource.path_of(key), View::Whole).await
}

pub async fn page(subject: &Subject<'_>, observer: &Observer, wires: &mut Wires) -> Result<Page> {
    let (cluster, status, key) = (&subject.console.cluster, &subject.picture.status, subject.query.member());
    let found =
        status.waves.iter().find_map(|wave| Some((wave.stage, wave.members.iter().find(|it| it.object == key)?)));
    let Some(((stage, member), entry)) = found.zip(subject.picture.inventory.get(&key)) else {
        return Ok(Page::missing(&format!("{key} is no member"), "It may have been pruned."));
    };
    let live = async {
        match status.owner.is_here() {
            true => read(cluster, entry).await.map_err(|error| format!("It cannot be read: {error}")),
            false => Err("It is in another cluster.".to_owned()),
        }
    };
    let (revision, live) = tokio::join!(observer.wanted(cluster, &status.owner), live);
    let (nothing, object_now) = (Mask::default(), live.as_ref().ok().and_then(Option::as_ref));
    let (manifests, mask) = revision.as_ref().map_or((&[][..], &nothing), |it| (&it.manifests, &it.mask));
    let Sides { wanted, live: shown, drift } = stored::sides(&key, manifests, object_now, mask);
    let no_manifest = match &revision {
        Ok(_) => "The current revision no longer holds it.".to_owned(),
        Err(error) => format!("The manifest cannot be shown: {error:#}"),
    };
    let no_object = live.as_ref().err().map_or("It does not exist now.", String::as_str);

    let wire = object_now.and_then(|live| pods_of(&key, live));
    wires.arm(wire.iter().cloned().collect()).await;
    let pods = match &wire {
        Some(wire) => Some(list(cluster, wire).await),
        None => None,
    };
    let (judge, state) = (status.owner.judge(), State::from(member));
    let body = html! {
        section #member .card {
            h2.object { span { (object(&key)) } (state.badge()) }
            dl {
                @if !member.message.is_empty() { dt { "Readiness" } dd { "It " (prose(&member.message)) } }
                dt { "Judged by" } dd { code { (judge.rule_name(&key)) } " " span.faint { (about_rule(judge.rule_name(&key))) } }
                dt { "Place" } dd { (stage_title(stage)) @if let Some(hook) = &entry.hook { ", as a hook: " (hook) } }
                @if entry.last_applied_at.is_some() { dt { "Last applied" } dd { (time(entry.last_applied_at)) } }
            }
            @for found in status.evidence.iter().filter(|it| it.object == key) { (evidence(found)) }
        }
        @if let Some(drift) = drift.filter(|_| member.drifted) {
            section #drift .card.panel.caution {
                h2 { (Look::Caution.icon()) "Drift" span.faint { "- as it is, + as it is wanted" } }
                (changes::diff(&differences(&drift), MOST_LINES))
            }
        }
        @if let Some(pods) = &pods { section #pods { h2 { "Pods" } (table(pods, mask)) } }
        div #sides .columns {
            section #wanted { h2 { "Wanted" } (yaml(wanted.as_ref(), &no_manifest)) }
            section #live { h2 { "Live" } (yaml(shown.as_ref(), no_object)) }
        }
    };
    Ok(Page::new(&key.to_string(), body))
}

fn about_rule(name: &str) -> &'static str {
    match name {
        "built-in" => "Tidewright's own knowledge of this kind.",
        "general" => "The rule for custom resources: conditions, phase and observed generation.",
        "kstatus" => "The lenient rule, which the owner has asked for.",
        _ => "A rule for this kind, in CEL.",
    }
}

fn yaml(object: Option<&Value>, otherwise: &str) -> Markup {
    let Some(text) = object.map(tidewright_yaml::to_string) else { return notice(Look::Idle, prose(otherwise)) };
    let more = format!("… {} more lines", text.lines().count().saturating_sub(MOST_LINES));
    quoted(text.lines().take(MOST_LINES).chain(text.lines().nth(MOST_LINES).map(|_| more.as_str())))
}

/// A Service selects by a plain map, and a workload by a label selector.
fn pods_of(key: &ObjectKey, live: &Value) -> Option<Wire> {
    let (pods, given) = (Wire::on::<Pod>(Some(key.namespace.as_deref()?)), &live["spec"]["selector"]);
    if key.is("", "Pod") {
        return Some(pods.named(&key.name));
    }
    let selector = match &*key.group {
        "" => LabelSelector::deserialize(json!({"matchLabels": given})),
        "apps" | "batch" | "policy" => LabelSelector::deserialize(given),
        _ if live["spec"]["template"]["spec"]["containers"].is_array() => LabelSelector::deserialize(given),
        _ => return None,
    };
    let selector = Selector::try_from(selector.ok()?).ok().filter(|selector| !selector.selects_all())?;
    Some(pods.selecting("labelSelector", &selector.to_string()))
}

async fn list(cluster: &Cluster, wire: &Wire) -> Result<Vec<Value>, ApiError> {
    let mut pods = Vec::new();
    cluster.client.for_each(&wire.collection(), &wire.query, View::Whole, |pod| pods.push(pod)).await?;
    pods.sort_by_key(|pod| state_of(pod).0 == Look::Good);
    Ok(pods)
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    ["initContainerStatuses", "containerStatuses"]
        .into_iter()
        .filter_map(|field| pod["status"][field].as_array())
        .flatten()
}

fn state_of(pod: &Value) -> State {
    let has_restarted = containers(pod).any(|it| it["restartCount"].as_u64() > Some(0));
    match text(&pod["status"]["phase"]) {
        _ if pod["metadata"]["deletionTimestamp"].is_string() => State(Look::Active, "Terminating"),
        "Succeeded" => State(Look::Good, "Succeeded"),
        "Failed" => State(Look::Bad, "Failed"),
        _ if ready_condition(pod)["status"] == "True" => State(Look::Good, "Ready"),
        _ if has_restarted => State(Look::Bad, "Restarting"),
        "Running" => State(Look::Active, "Not ready"),
        _ => State(Look::Idle, "Pending"),
    }
}

fn table(pods: &Result<Vec<Value>, ApiError>, mask: &Mask) -> Markup {
    let pods = match pods {
        Ok(pods) if pods.is_empty() => return notice(Look::Idle, html! { "It selects no Pod now." }),
        Ok(pods) => pods,
        Err(error) => return notice(Look::Caution, html! { "They cannot be listed: " (prose(&error.to_string())) }),
    };
    let facts = |pod: &Value| {
        let reasons = containers(pod)
            .filter_map(|it| Some(format!("{}: {}", text(&it["name"]), it["state"]["waiting"]["reason"].as_str()?)));
        let restarts: u64 = containers(pod).filter_map(|it| it["restartCount"].as_u64()).sum();
        let restarts = (restarts > 0).then(|| crate::terminal::counted(restarts as usize, "restart"));
        let node = pod["spec"]["nodeName"].as_str().map(|node| format!("on {node}"));
        mask.apply(&Vec::from_iter(reasons.chain(restarts).chain(node)).join(", "))
    };
    html! {
        div.card { table.members {
            thead { tr { @for name in ["State", "Pod", "Created", "What it says"] { th scope="col" { (name) } } } }
            tbody { @for pod in pods.iter().take(MOST_PODS) {
                tr {
                    td.state { (state_of(pod).badge()) }
                    td.owner { (text(&pod["metadata"]["name"])) }
                    td.since.faint { (time(text(&pod["metadata"]["creationTimestamp"]).parse().ok())) }
                    td.says { (facts(pod)) }
                }
            } }
        } }
        @if pods.len() > MOST_PODS { p.faint { "and " (pods.len() - MOST_PODS) " more" } }
    }
}
