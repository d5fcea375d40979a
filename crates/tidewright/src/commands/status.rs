//! `tidewright status`

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::connection;
use crate::output::{self, Format};
use crate::owner::status::Status;
use crate::owner::{Kind, OwnerView, Reference, tree};
use crate::terminal::{self, Line, Screen, Tone};

const BETWEEN_LOOKS: Duration = Duration::from_secs(1);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Drawing {
    Text,
    Json,
    Yaml,
    Mermaid,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tidewright status shop
  tidewright status component/shop --watch
  tidewright status shop --check
  tidewright status namespaceddeployer/shop -o mermaid")]
pub struct Args {
    /// NAME, or KIND/NAME with the kind release, component, namespaceddeployer or deployer
    owner: Reference,
    /// Keep showing changes, until Ctrl-C or the owner is gone
    #[arg(short, long)]
    watch: bool,
    /// Exit with 1 unless the owner is ready and nothing has drifted
    #[arg(long, conflicts_with = "watch")]
    check: bool,
    /// Show every member of large waves too
    #[arg(long)]
    all: bool,
    /// The format of the status
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "text")]
    output: Drawing,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let connection = args.connection.connect().await?;
    let owner = args.owner.find(&connection, &Kind::ALL).await?;
    let (kind, name) = (owner.kind, owner.name.clone());
    let (mut latest, mut shown) = (Some(owner), String::new());
    let mut code = ExitCode::SUCCESS;
    loop {
        if let Some(owner) = latest {
            let status = Status::of(&connection.cluster, owner).await;
            code = ExitCode::from(u8::from(args.check && !status.is_in_order()));
            let picture = draw(&args, &status);
            if picture != shown {
                status.warning.iter().for_each(|warning| terminal::warn(warning));
                let separator = match args.output {
                    Drawing::Text if args.watch && Screen::stdout().size.is_some() => CLEAR_SCREEN,
                    Drawing::Text | Drawing::Mermaid if !shown.is_empty() => "\n",
                    _ => "",
                };
                if !output::print_to_reader(&format!("{separator}{picture}"))? {
                    return Ok(code);
                }
                shown = picture;
            }
        }
        if !args.watch {
            return Ok(code);
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
        latest = match OwnerView::read(&connection.cluster, &connection.namespace, kind, &name.name).await {
            Ok(None) => {
                terminal::say([Line::of(Tone::Plain, format!("{name} is gone"))]);
                return Ok(code);
            }
            Ok(owner) => owner,
            Err(error) => {
                terminal::warn(&format!("{error:#}"));
                None
            }
        };
    }
}

fn draw(args: &Args, status: &Status) -> String {
    let screen = Screen::stdout();
    match args.output {
        Drawing::Text => screen.show(tree::lines(status, args.all, screen.size.map(|(columns, _)| columns))),
        Drawing::Json => Format::Json.document("Status", fields(status)),
        Drawing::Yaml => Format::Yaml.document("Status", fields(status)),
        Drawing::Mermaid => tree::mermaid(status, args.all),
    }
}

fn fields(status: &Status) -> Value {
    let waves = status.waves.iter().map(|wave| {
        let (stage, number) = output::stage(wave.stage);
        json!({"stage": stage, "wave": number, "members": wave.members})
    });
    output::without_nulls(json!({
        "owner": status.owner,
        "ready": status.blocking.is_empty(),
        "sources": status.sources,
        "dependencies": status.dependencies,
        "waves": waves.collect::<Vec<_>>(),
        "blocking": status.blocking,
        "evidence": status.evidence,
        "rollback": status.owner.course.rollback,
        "pendingPlan": status.owner.course.pending_plan,
    }))
}
