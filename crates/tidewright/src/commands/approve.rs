//! `tidewright approve`

use anyhow::Result;
use serde_json::json;

use crate::connection;
use crate::output::Format;
use crate::owner::{Kind, Reference, steering};
use crate::terminal::{self, Line, Screen, Tone};

#[derive(clap::Args)]
#[command(after_help = "Example:
  tidewright diff component/shop
  tidewright approve component/shop --plan 3f9a1c07be52d4486a10")]
pub struct Args {
    /// NAME, or KIND/NAME with the kind component, namespaceddeployer or deployer
    owner: Reference,
    /// The id of the plan that you have seen
    #[arg(long, value_name = "ID")]
    plan: String,
    /// The format of the result
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(args: Args) -> Result<()> {
    let connection = args.connection.connect().await?;
    let owner = args.owner.find(&connection, &Kind::MANAGED).await?;
    let user = steering::approve(&connection.cluster, &owner, &args.plan).await?;
    let approved = owner.course.pending_plan.clone().unwrap_or_default();
    let owner = steering::await_approval(&connection.cluster, owner).await?;
    if owner.course.pending_plan.is_some() {
        terminal::warn("the operator has not taken the approval up yet");
    }
    let line = Line::of(Tone::Good, format!("{}: revision {} is approved by {user}", owner.name, approved.revision));
    args.output.print("Owner", || json!({"owner": owner}), || Screen::stdout().show([line]))
}
