//! `tidewright list`

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use crate::connection;
use crate::output::Format;
use crate::owner::{Kind, OwnerView, tree};
use crate::terminal::{self, Line, Screen, Tone};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tidewright list -A
  tidewright list -o json | jq -r '.items[] | select(.state != \"Ready\") | .name'")]
pub struct Args {
    /// List the owners of every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// The format of the list
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(args: Args) -> Result<()> {
    let connection = args.connection.connect().await?;
    let namespace = (!args.all_namespaces).then_some(&*connection.namespace);
    let (owners, warnings) = OwnerView::list(&connection.cluster, namespace).await?;
    warnings.iter().for_each(|warning| terminal::warn(warning));
    if owners.is_empty() && args.output == Format::Text {
        let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
        terminal::say([Line::of(Tone::Plain, format!("No owners found{place}."))]);
        return Ok(());
    }
    let fields = || json!({"items": owners, "warnings": warnings});
    args.output.print("OwnerList", fields, || Screen::stdout().show(table(&owners, args.all_namespaces)))?;
    if args.output == Format::Text && owners.iter().any(|owner| owner.kind == Kind::Release) {
        let caveat = "A release's STATE is its last command's outcome; `tidewright status NAME` looks at its objects.";
        terminal::say([Line::of(Tone::Faint, caveat)]);
    }
    Ok(())
}

fn table(owners: &[OwnerView], with_namespace: bool) -> Vec<Line> {
    let heading =
        ["NAMESPACE", "NAME", "STATE", "OBJECTS", "UPDATED", "MESSAGE"].map(|title| Line::of(Tone::Strong, title));
    let row = |owner: &OwnerView| {
        let state = if owner.suspended { "Suspended" } else { owner.state };
        let message = if owner.state == "Ready" { format!("from {}", owner.source) } else { owner.message.clone() };
        [
            Line::of(Tone::Plain, owner.name.namespace.as_deref().unwrap_or("-")),
            Line::of(Tone::Plain, owner.reference()),
            Line::of(tree::tone_of(state), state),
            Line::of(Tone::Plain, owner.objects),
            Line::of(Tone::Plain, owner.updated_at.map_or("-".to_owned(), age)),
            Line::of(Tone::Faint, message),
        ]
    };
    let rows = std::iter::once(heading).chain(owners.iter().map(row));
    let rows = rows.map(|row| row.into_iter().skip(usize::from(!with_namespace)).collect());
    let columns = Screen::stdout().size.map_or(usize::MAX, |(columns, _)| columns);
    terminal::table(rows.collect()).into_iter().map(|line| line.clipped(columns)).collect()
}

fn age(time: Timestamp) -> String {
    match time.duration_until(Timestamp::now()).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}
