//! `tidewright import --all`

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use tidewright_cluster::Cluster;
use tidewright_owner::release::Release;

use crate::import::former::{Former, Tool};
use crate::import::handover::{Handover, Wishes};
use crate::import::helm::Storage;
use crate::import::helm_release::Takeover;
use crate::import::proof::Proof;
use crate::output::Format;
use crate::terminal::{self, Line, Screen, Tone, table};

/// `None` if it has been imported.
async fn prove(cluster: &Arc<Cluster>, former: &Former) -> Result<Option<Proof>> {
    if former.tool != Tool::Helm {
        return Ok(Some(Handover::plan(cluster, former, &Wishes::default()).await?)
            .filter(|it| !it.is_done)
            .map(|it| it.proof));
    }
    Release::check_name(&former.key.name).map_err(|_| anyhow::anyhow!("its name needs --component"))?;
    Ok(Takeover::plan(&Release::new(cluster, former.namespace(), &former.key.name)).await?.map(|it| it.proof))
}

pub async fn run(cluster: &Arc<Cluster>, namespace: Option<&str>, output: Format) -> Result<()> {
    let (mut formers, mut of_flux) = (Vec::new(), Vec::new());
    for tool in Tool::WITH_OBJECTS {
        let objects = tool.list(cluster, namespace).await.inspect_err(|error| terminal::warn(&format!("{error:#}")));
        for object in objects.unwrap_or_default() {
            of_flux.extend(Storage::of_helm_release(&object).ok().filter(|_| tool == Tool::HelmRelease));
            formers.push(Former::of_object(tool, &object));
        }
    }
    let releases = Storage::all(cluster, namespace).await?.into_iter().filter(|it| !of_flux.contains(it));
    formers.splice(..0, releases.map(|it| Former::new(Tool::Helm, &it.namespace, &it.name)));

    let (mut items, mut rows) =
        (Vec::new(), vec![["OWNER", "STATE", "COMMAND OR REASON"].map(|it| Line::of(Tone::Strong, it)).into()]);
    for former in formers {
        let (state, tone, reason) = match prove(cluster, &former).await {
            Ok(None) => ("Imported", Tone::Faint, None),
            Ok(Some(proof)) if proof.is_clean() => ("Ready", Tone::Good, None),
            Ok(Some(proof)) if proof.obstacle(true).is_none() => ("NeedsAccept", Tone::Caution, proof.obstacle(false)),
            Ok(Some(proof)) => ("Blocked", Tone::Bad, proof.obstacle(true)),
            Err(error) => ("Blocked", Tone::Bad, Some(format!("{error:#}"))),
        };
        let command = format!("tidewright import {}", former.arguments());
        let last = reason.as_deref().unwrap_or(if state == "Ready" { &command } else { "" });
        rows.push(vec![Line::of(Tone::Plain, &former.key), Line::of(tone, state), Line::of(Tone::Plain, last)]);
        items.push(crate::output::without_nulls(
            json!({"from": former.key, "state": state, "reason": reason, "command": command}),
        ));
    }
    let nothing = || vec![Line::of(Tone::Plain, "Found nothing of Helm, Flux or Argo CD.")];
    let lines = if items.is_empty() { nothing() } else { table(rows) };
    output.print("Imports", || json!({"items": Value::from(items)}), || Screen::stdout().show(lines))
}
