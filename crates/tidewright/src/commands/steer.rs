//! `tidewright suspend`, `resume` and `reconcile`

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use serde_json::{Value, json};
use tidewright_cluster::{ApiError, Client, Patch, View};
use tidewright_engine::annotations::RECONCILE_REQUESTED_AT;

use crate::connection::{self, Connection};
use crate::output::Format;
use crate::owner::links::{self, OCM};
use crate::owner::{Kind, OwnerView, Reference};
use crate::terminal::{self, Line, Screen, Tone};

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);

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
    /// The owner, and its path.
    async fn find(&self) -> Result<(Connection, OwnerView, String)> {
        let connection = self.connection.connect().await?;
        let owner = match self.owner.find(&connection, &Kind::MANAGED).await {
            Ok(owner) => owner,
            Err(error) => self.owner.find(&connection, &[Kind::Release]).await.map_err(|_| error)?,
        };
        let resource = owner.kind.resource().with_context(|| {
            format!("{} is not managed by the operator: it changes only when you run `tidewright apply`", owner.name)
        })?;
        let path = resource.path(owner.name.namespace.as_deref(), &owner.name.name);
        Ok((connection, owner, path))
    }

    fn print(&self, owner: &OwnerView, outcome: Option<String>) -> Result<()> {
        let line = outcome.map(|outcome| Line::of(Tone::Plain, format!("{} is {outcome}", owner.name)));
        self.output.print("Owner", || json!({"owner": owner}), || Screen::stdout().show(line))
    }
}

async fn patch(client: &Client, path: &str, patch: &Value) -> Result<Value, ApiError> {
    client.patch(&format!("{path}?fieldManager=tidewright"), Patch::Merge, patch, View::Whole).await
}

pub async fn set_suspended(args: Args, suspend: bool) -> Result<()> {
    let (connection, owner, path) = args.find().await?;
    let object =
        patch(&connection.cluster.client, &path, &json!({"spec": {"suspend": suspend.then_some(true)}})).await?;
    let owner = OwnerView::of_object(owner.kind, object);
    if !suspend {
        return args.print(&owner, Some("resumed".to_owned()));
    }
    let (dependents, caveat) = match links::dependents(&connection.cluster, &owner).await {
        Ok((found, is_complete)) => (found, (!is_complete).then(|| "you may not list other namespaces".to_owned())),
        Err(error) => (Vec::new(), Some(error.to_string())),
    };
    caveat.inspect(|caveat| terminal::warn(&format!("it may stop dependents that are not shown: {caveat}")));
    let heading = "This also stops delivery and repair for those that depend on it:".to_owned();
    let lines = [format!("{} is suspended", owner.name)].into_iter().chain((!dependents.is_empty()).then_some(heading));
    let lines = lines.chain(dependents.iter().map(|key| format!("  {key}"))).map(|text| Line::of(Tone::Plain, text));
    args.output.print("Owner", || json!({"owner": owner, "dependents": dependents}), || Screen::stdout().show(lines))
}

pub async fn reconcile(args: ReconcileArgs) -> Result<()> {
    let (connection, owner, path) = args.subject.find().await?;
    if owner.suspended {
        bail!("{} is suspended; `tidewright resume {}` ends that", owner.name, owner.reference());
    }
    let mut waiting_for = String::new();
    let limit = if args.timeout.is_zero() { Duration::MAX } else { args.timeout };
    let checked = tokio::time::timeout(limit, check(&connection, &owner, &path, &mut waiting_for)).await;
    let owner = checked.map_err(|_| anyhow!("timed out after {limit:?}, waiting {waiting_for}"))??;
    let is_ready = owner.state == "Ready";
    args.subject.print(&owner, is_ready.then(|| format!("ready: {}", owner.message)))?;
    if !is_ready {
        bail!("{}: {}", owner.name, owner.message);
    }
    Ok(())
}

/// Goes down the source chain and ends with the owner, so that each step sees what the one before has found.
async fn check(connection: &Connection, owner: &OwnerView, path: &str, waiting_for: &mut String) -> Result<OwnerView> {
    let (cluster, client) = (&connection.cluster, &connection.cluster.client);
    let mut tell = |text: String| {
        if *waiting_for != text {
            terminal::say([Line::of(Tone::Plain, format!("waiting  {text}"))]);
            *waiting_for = text;
        }
    };
    for link in links::source_chain(cluster, owner)
        .await
        .iter()
        .rev()
        .filter(|link| &*link.object.group == OCM && !link.suspended)
    {
        let Some(path) = links::path_of(cluster, &link.object).await? else { continue };
        tell(format!("for the operator to check {}", link.object));
        if let Err(error) = request(client, &path).await {
            terminal::warn(&format!("{} was not checked: {error}", link.object));
        }
    }
    tell(format!("for the operator to check {}", owner.name));
    let mut object = request(client, path).await?;
    loop {
        let now = OwnerView::of_object(owner.kind, object);
        if ["Ready", "Error"].contains(&now.state) {
            return Ok(now);
        }
        tell(format!("for {}: {}", now.name, now.message));
        tokio::time::sleep(BETWEEN_LOOKS).await;
        object = client.get(path, View::Whole).await?;
    }
}

/// Asks for a check, and gives the object once that has been made.
async fn request(client: &Client, path: &str) -> Result<Value, ApiError> {
    let annotations = json!({RECONCILE_REQUESTED_AT: Timestamp::now()});
    let mut object = patch(client, path, &json!({"metadata": {"annotations": annotations}})).await?;
    // Not compared with our own value: a later request by someone else answers ours too.
    while object["status"]["lastHandledReconcileAt"] != object["metadata"]["annotations"][RECONCILE_REQUESTED_AT] {
        tokio::time::sleep(BETWEEN_LOOKS).await;
        object = client.get(path, View::Whole).await?;
    }
    Ok(object)
}
