//! `tidewright get`

use anyhow::{Context, Result};
use serde_json::json;
use tidewright_cluster::preview::stored;

use crate::connection;
use crate::output::{self, Format};
use crate::owner::{Kind, Reference, earlier};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// The objects, with a chart's hooks
    #[value(alias = "manifests")]
    Manifest,
    /// The values that were given, without the chart's own
    Values,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tidewright get manifest shop
  tidewright get values component/shop --revision 3 -o json")]
pub struct Args {
    #[arg(value_enum)]
    part: Part,
    /// NAME, or KIND/NAME with the kind release, component, namespaceddeployer or deployer
    owner: Reference,
    /// [default: the current one]
    #[arg(long, value_name = "N")]
    revision: Option<i64>,
    /// Do not mask secret values
    #[arg(long)]
    show_secrets: bool,
    /// The format; text is YAML
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(args: Args) -> Result<()> {
    let connection = args.connection.connect().await?;
    let owner = args.owner.find(&connection, &Kind::ALL).await?;
    let snapshot =
        earlier::snapshot(&connection.cluster, &owner, args.revision).await.with_context(|| owner.name.to_string())?;
    let (manifests, is_json) = (&snapshot.manifests, args.output == Format::Json);
    output::print(&match args.part {
        Part::Values => {
            let mut values = if snapshot.values.is_null() { json!({}) } else { snapshot.values.clone() };
            if !args.show_secrets {
                stored::mask_values(&mut values, manifests, &snapshot.mask);
            }
            if is_json { output::json_text(&values) } else { output::yaml_text(&values) }
        }
        Part::Manifest => {
            let mask = stored::mask_of(manifests, &snapshot.mask);
            let objects =
                manifests.iter().map(|it| if args.show_secrets { it.body.clone() } else { stored::masked(it, &mask) });
            match is_json {
                true => {
                    output::json_text(&json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(objects)}))
                }
                false => objects.map(|object| output::yaml_text(&object)).collect(),
            }
        }
    })
}
