//! `tidewright suspend`, `resume` and `reconcile`

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde_json::json;

use crate::connection::{self, Connection};
use crate::output::Format;
use crate::owner::{Kind, OwnerView, Reference, links, steering};
use crate::terminal::{self, Line, Screen, Tone};

#[derive(clap::Args)]
#[group(id = "steer")]
pub struct Args {
    /// NAME, or KIND/NAME with the kind component, namespaceddeployer or deployer
    owner: Reference,
    /// The format of the result
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,
    #[command(flatten)]
    connection: connection::Args,
}

#[derive(clap::Args)]
pub struct ReconcileArgs {
    /// How long to wait, such as 90s or 1h; 0 is for ever
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = tidewright_engine::duration::parse)]
    timeout: Duration,
    #[command(flatten)]
    subject: Args,
}

impl Args {
    async fn find(&self) -> Result<(Connection, OwnerView)> {
        let connection = self.connection.connect().await?;
        let owner = match self.owner.find(&connection, &Kind::MANAGED).await {
            Ok(owner) => owner,
            Err(error) => self.owner.find(&connection, &[Kind::Release]).await.map_err(|_| error)?,
        };
        Ok((connection, owner))
    }

    fn print(&self, owner: &OwnerView, outcome: Option<String>) -> Result<()> {
        let line = outcome.map(|outcome| Line::of(Tone::Plain, format!("{} is {outcome}", owner.name)));
        self.output.print("Owner", || json!({"owner": owner}), || Screen::stdout().show(line))
    }
}

pub async fn set_suspended(args: Args, suspend: bool) -> Result<()> {
    let (connection, owner) = args.find().await?;
    let owner = steering::set_suspended(&connection.cluster, &owner, suspend).await?;
    if !suspend {
        return args.print(&owner, Some("resumed".to_owned()));
    }
    let (dependents, caveat) = links::dependents_in_sight(&connection.cluster, &owner).await;
    caveat.inspect(|caveat| terminal::warn(&format!("it may stop dependents that are not shown: {caveat}")));
    let heading = "This also stops delivery and repair for those that depend on it:".to_owned();
    let lines = [format!("{} is suspended", owner.name)].into_iter().chain((!dependents.is_empty()).then_some(heading));
    let lines = lines.chain(dependents.iter().map(|key| format!("  {key}"))).map(|text| Line::of(Tone::Plain, text));
    args.output.print("Owner", || json!({"owner": owner, "dependents": dependents}), || Screen::stdout().show(lines))
}

pub async fn reconcile(args: ReconcileArgs) -> Result<()> {
    let (connection, owner) = args.subject.find().await?;
    let mut waiting_for = String::new();
    let mut tell = |text: String| {
        if waiting_for != text {
            terminal::say([Line::of(Tone::Plain, format!("waiting  {text}"))]);
            waiting_for = text;
        }
    };
    let limit = if args.timeout.is_zero() { Duration::MAX } else { args.timeout };
    let checked = tokio::time::timeout(limit, steering::reconcile(&connection.cluster, &owner, &mut tell)).await;
    let owner = checked.map_err(|_| anyhow!("timed out after {limit:?}, waiting {waiting_for}"))??;
    let is_ready = owner.state == "Ready";
    args.subject.print(&owner, is_ready.then(|| format!("ready: {}", owner.message)))?;
    if !is_ready {
        bail!("{}: {}", owner.name, owner.message);
    }
    Ok(())
}
