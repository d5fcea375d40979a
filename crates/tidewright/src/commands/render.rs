//! `tidewright render`

use anyhow::{Context, Result};
use serde_json::json;
use tidewright_engine::{Desired, Manifest, Marks, Scope, Settings, kinds_to_resolve};
use tidewright_render::{ErrorKind, Rendered, Request};

use crate::connection;
use crate::output::{json_text, yaml_text};
use crate::source::{self, lookups};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tidewright render ./chart --name shop --set replicas=3
  tidewright render overlays/prod -o json | jq -r '.items[].kind'")]
pub struct Args {
    #[arg(help = source::HELP)]
    source: String,
    /// The release name that charts and templates see
    #[arg(long, default_value = "release", value_parser = crate::session::release_name)]
    name: String,
    /// Give a chart the cluster's capabilities and answer its lookups
    #[arg(long)]
    with_cluster: bool,
    /// The Kubernetes version that a chart sees without a cluster
    #[arg(long, value_name = "VERSION", conflicts_with = "with_cluster")]
    kube_version: Option<String>,
    /// yaml prints one document for each object, and json a List
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    #[command(flatten)]
    inputs: source::Args,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(args: Args) -> Result<()> {
    let source = args.inputs.load(&args.source).await?;
    let mut rendered = None;
    if !args.with_cluster {
        let request = source.request(&args.name, &args.connection.namespace_offline(), 1, None);
        let needs_cluster = |error: &anyhow::Error| {
            error.downcast_ref::<tidewright_render::Error>().is_some_and(|error| error.kind == ErrorKind::NeedsCluster)
        };
        match source.render(Request { kube_version: args.kube_version, ..request }).await {
            Err(error) if needs_cluster(&error) => {}
            offline => rendered = Some(offline?),
        }
    }
    let Rendered { manifests, warnings, .. } = match rendered {
        Some(rendered) => rendered,
        None => {
            let connection = args.connection.connect().await.context("rendering this source needs a cluster")?;
            let cluster = lookups::reader(&connection.cluster);
            source.render(source.request(&args.name, &connection.namespace, 1, Some(cluster))).await?
        }
    };
    warnings.iter().for_each(|warning| crate::terminal::warn(warning));
    source.refuse_empty(manifests.len())?;
    source.explain(check(&manifests))?;
    let objects = manifests.into_iter().map(|manifest| manifest.body);
    crate::output::print(&match args.output {
        Format::Yaml => objects.map(|object| yaml_text(&object)).collect(),
        Format::Json => json_text(&json!({"apiVersion": "v1", "kind": "List", "items": objects.collect::<Vec<_>>()})),
    })
}

/// Finds the mistakes that `apply` would refuse and that need no cluster to be seen.
fn check(manifests: &[Manifest]) -> Result<()> {
    let unknown = kinds_to_resolve(manifests).into_iter().map(|kind| (kind, Scope::Unreachable)).collect();
    Desired::new(manifests.to_vec(), Settings::new(Marks::owner_id(String::new()), "default"), &unknown)?;
    Ok(())
}
