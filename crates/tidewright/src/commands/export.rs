//! `tidewright export`

use anyhow::{Result, bail};
use serde_json::json;
use tidewright_engine::some_of;
use tidewright_owner::release::Release;

use super::import::report;
use crate::connection;
use crate::import::export::Export;
use crate::output::OwnerName;
use crate::session::{self, Session};
use crate::terminal::{self, Line, Screen, Tone, counted};

#[derive(Clone, Copy, clap::ValueEnum)]
enum To {
    Helm,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tidewright export helm shop -n shop")]
pub struct Args {
    /// The tool that is to own it
    #[arg(value_enum, value_name = "TOOL")]
    to: To,
    /// The name of the release
    #[arg(value_parser = session::release_name)]
    name: String,
    /// Go ahead though Helm's next upgrade will replace Pods
    #[arg(long)]
    accept: bool,
    #[command(flatten)]
    session: session::Args,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(args: Args) -> Result<()> {
    let (To::Helm, mut session) = (args.to, Session::new(&args.session)?);
    let connection = session.interruptibly(args.connection.connect()).await?;
    let release = Release::new(&connection.cluster, &connection.namespace, &args.name);
    let export = session.interruptibly(Export::plan(&release)).await?;
    if !export.restarted.is_empty() {
        let effect = format!(
            "its chart puts .Release.Service into {}, which Helm's next upgrade will change",
            some_of(export.restarted.iter(), ", ")
        );
        match args.accept {
            true => terminal::warn(&effect),
            false => bail!("{release}: nothing was changed, since {effect}; to go ahead all the same, pass --accept"),
        }
    }
    let objects = export.objects.len();
    if !args.session.yes {
        session
            .interruptibly(report::ask(&format!("Hand {release} and its {} to Helm?", counted(objects, "object"))))
            .await?;
    }
    session.restart_clock();
    let lock = session.lock(&release).await?;
    let done = session.in_time(export.carry_out(&release, &lock)).await;
    lock.release().await;
    done?;
    let line = Line::of(Tone::Good, format!("{release} is Helm's, with {}", counted(objects, "object")));
    let fields = || json!({"owner": OwnerName::from(&release), "objects": objects, "outcome": "Succeeded"});
    args.session.output.print("Export", fields, || Screen::stdout().show([line]))
}
