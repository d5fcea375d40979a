//! `tidewright history`

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tidewright_api::{HistoryEntry, RevisionOutcome};

use crate::connection;
use crate::output::{self, Format};
use crate::owner::{Kind, Reference, earlier};
use crate::terminal::{self, Line, Screen, Tone, plan};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tidewright history shop
  tidewright history component/shop --diff 3 5")]
pub struct Args {
    /// NAME, or KIND/NAME with the kind release, component, namespaceddeployer or deployer
    owner: Reference,
    /// Compare the manifests of two revisions
    #[arg(long, num_args = 2, value_names = ["A", "B"], action = clap::ArgAction::Set)]
    diff: Vec<i64>,
    /// Do not mask secret values
    #[arg(long, requires = "diff")]
    show_secrets: bool,
    /// The format of the result
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(args: Args) -> Result<()> {
    let connection = args.connection.connect().await?;
    let owner = args.owner.find(&connection, &Kind::ALL).await?;
    if let [a, b] = args.diff[..] {
        let read = |number| earlier::snapshot(&connection.cluster, &owner, Some(number));
        let (old, new) = tokio::try_join!(read(a), read(b)).with_context(|| owner.name.to_string())?;
        let preview = earlier::compare(&old, &new, args.show_secrets);
        return args.output.print(
            "Plan",
            || output::plan(&owner.name, &preview),
            || Screen::stdout().show(plan::lines(&preview, true)),
        );
    }
    let all = &owner.course.history;
    let text = || {
        let heading = ["REVISION", "STARTED", "OUTCOME", "SOURCE", "CHART", "BY", "NOTE"]
            .map(|title| Line::of(Tone::Strong, title));
        match all.is_empty() {
            true => Screen::stdout().show([Line::of(Tone::Plain, format!("{} has no history yet.", owner.name))]),
            false => Screen::stdout()
                .show(terminal::table([heading.into()].into_iter().chain(all.iter().map(row)).collect())),
        }
    };
    args.output.print("History", || json!({"owner": owner.name, "items": Vec::from_iter(all.iter().map(item))}), text)
}

fn item(entry: &HistoryEntry) -> Value {
    let mut item = json!(entry);
    (item["hasManifests"], item["content"], item["inputs"], item["objects"]) =
        (json!(entry.content.is_some()), Value::Null, Value::Null, Value::Null);
    output::without_nulls(item)
}

fn row(entry: &HistoryEntry) -> Vec<Line> {
    let tone = match entry.outcome {
        RevisionOutcome::Succeeded => Tone::Good,
        RevisionOutcome::Failed | RevisionOutcome::TimedOut => Tone::Bad,
        RevisionOutcome::Progressing => Tone::Active,
        RevisionOutcome::Superseded => Tone::Faint,
    };
    let plain = |text: &dyn ToString| Line::of(Tone::Plain, text.to_string());
    vec![
        plain(&entry.revision),
        plain(&entry.started_at.as_ref().map(|at| at.0.to_string()).unwrap_or_default()),
        Line::of(tone, format!("{:?}", entry.outcome)),
        plain(&entry.source_revision),
        plain(&entry.chart),
        plain(&entry.started_by),
        plain(&earlier::notes_on(entry)),
    ]
}
