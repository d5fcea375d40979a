//! `tidewright health`

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use tidewright_engine::{ObjectKey, Readiness};

use crate::output::Format;
use crate::owner::text;
use crate::source::input;
use crate::terminal::{Line, Screen, Tone};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  kubectl get certificates -o yaml | tidewright health -f -
  tidewright health -f cluster.yaml --health-rules rules.yaml -o json")]
pub struct Args {
    /// A file of objects with their status, or - for standard input. May be repeated
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    filename: Vec<PathBuf>,
    /// The format of the verdicts
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,
    #[command(flatten)]
    health: crate::health_rules::Args,
}

#[derive(Serialize)]
struct Item<'a> {
    object: &'a ObjectKey,
    state: &'static str,
    message: String,
    rule: &'a str,
}

pub async fn run(args: Args) -> Result<()> {
    let (judge, mut objects) = (args.health.judge().await?, Vec::new());
    for path in &args.filename {
        let (name, before) = (input::name_of(path), objects.len());
        let documents =
            tidewright_yaml::documents(&input::read(path).await?).map_err(|error| anyhow!("{name}: {error}"))?;
        let is_empty = documents.is_empty();
        for document in documents {
            collect(document.value, &mut objects).with_context(|| format!("{name}:{}", document.line))?;
        }
        if is_empty && objects.len() == before {
            bail!("{name} holds no objects");
        }
    }
    let crds = objects.iter().filter(|(key, _)| key.is_crd()).map(|(_, crd)| &crd["spec"]);
    let with_status: HashSet<_> = crds.flat_map(kinds_with_status).collect();
    let now = Timestamp::now();
    let items: Vec<_> = objects
        .iter()
        .map(|(key, object)| {
            let health =
                judge.assess(key, object, with_status.contains(&(text(&object["apiVersion"]).to_owned(), &*key.kind)));
            let state = match health.at(now) {
                Readiness::Current => "Ready",
                Readiness::Failed => "Failed",
                _ => "Waiting",
            };
            Item { object: key, state, message: health.detail(now).to_owned(), rule: judge.rule_name(key) }
        })
        .collect();
    args.output.print("Health", || json!({"items": items}), || Screen::stdout().show(items.iter().map(line)))
}

/// Lists are taken apart. An object needs no name, since a sample may have none.
fn collect(mut value: Value, objects: &mut Vec<(ObjectKey, Value)>) -> Result<()> {
    let is_list = text(&value["kind"]).ends_with("List") && value["items"].is_array();
    if let Value::Array(items) = if is_list { &mut value["items"] } else { &mut value } {
        let mut items = std::mem::take(items).into_iter().enumerate();
        return items.try_for_each(|(at, item)| collect(item, objects).with_context(|| format!("item {at}")));
    }
    let required = |field| {
        Some(text(&value[field]))
            .filter(|it| !it.is_empty())
            .with_context(|| format!("expected an object with {field}"))
    };
    let (group, metadata) = (required("apiVersion")?.split_once('/').unwrap_or_default().0, &value["metadata"]);
    if !required("kind")?.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        bail!("kind {:?} is not the name of a kind", required("kind")?);
    }
    let namespace = metadata["namespace"].as_str().filter(|name| !name.is_empty());
    objects.push((ObjectKey::new(group, required("kind")?, namespace, text(&metadata["name"])), value));
    Ok(())
}

/// Each as its `apiVersion` and `kind`.
fn kinds_with_status(crd: &Value) -> impl Iterator<Item = (String, &str)> {
    let versions =
        crd["versions"].as_array().into_iter().flatten().filter(|it| it["subresources"]["status"].is_object());
    versions.map(|version| (format!("{}/{}", text(&crd["group"]), text(&version["name"])), text(&crd["names"]["kind"])))
}

fn line(item: &Item) -> Line {
    let tone = match item.state {
        "Ready" => Tone::Good,
        "Failed" => Tone::Bad,
        _ => Tone::Active,
    };
    let sentence = format!("{} {}", item.object, item.message);
    Line::of(tone, format!("{:<9}", item.state))
        .and(Tone::Plain, sentence.trim_end())
        .and(Tone::Faint, format!("  [{}]", item.rule))
}
