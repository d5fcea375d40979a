//! `tidewright rollback`

use anyhow::{Result, ensure};
use tidewright_cluster::preview::Preview;
use tidewright_owner::history::Request;
use tidewright_owner::release::End;

use crate::connection;
use crate::owner::{Kind, Reference, steering};
use crate::rollback::{self, Planned, Watch};
use crate::session::{self, Session};
use crate::terminal::progress::Progress;
use crate::terminal::{Line, Person, Tone, plan, say};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tidewright rollback shop                    Back to the last revision that was ready
  tidewright rollback component/shop --to 3
  tidewright rollback component/shop --lift   Follow the source again")]
pub struct Args {
    /// NAME, or KIND/NAME with the kind release, component, namespaceddeployer or deployer
    owner: Reference,
    /// The revision to go back to [default: the last one that was ready]
    #[arg(long, value_name = "N")]
    to: Option<i64>,
    /// Also take claims, volumes, CRDs and Namespaces back, which may delete them
    #[arg(long)]
    allow_data_loss: bool,
    /// End the rollback that holds, and have the operator deliver what the source offers
    #[arg(long, conflicts_with_all = ["to", "allow_data_loss"])]
    lift: bool,
    #[command(flatten)]
    session: session::Args,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(args: Args) -> Result<()> {
    let mut session = Session::new(&args.session)?;
    let connection = session.interruptibly(args.connection.connect()).await?;
    let owner = session.interruptibly(args.owner.find(&connection, &Kind::ALL)).await?;
    steering::ensure_is_active(&owner)?;
    let mut request = Request { lifts: args.lift, allows_data_loss: args.allow_data_loss, ..Request::default() };
    let mut shown = Preview::default();
    if args.lift {
        let is_managed = owner.kind != Kind::Release;
        ensure!(is_managed, "nothing holds {} back: its next `tidewright apply` is delivered as usual", owner.name);
        ensure!(owner.course.rollback.is_some(), "no rollback holds {}", owner.name);
    } else {
        let plan = rollback::plan(&connection.cluster, &owner, args.to, args.allow_data_loss);
        let Planned { to, preview, of_release } = session.interruptibly(plan).await?;
        let name = of_release.as_ref().map_or(owner.name.to_string(), |(release, _)| release.to_string());
        session.interruptibly(confirm(&args, &preview, format!("Roll {name} back to revision {to}?"))).await?;
        session.restart_clock();
        if let Some((release, proposal)) = of_release {
            return rollback::deliver(&mut session, &release, proposal).await?.conclude(&session, &release);
        }
        (request.to, shown) = (Some(to), preview);
    }
    let success = rollback::success_of(&request);
    let tell = |message: &str| say([Line::of(Tone::Plain, format!("waiting  {message}"))]);
    let mut watch = Watch::new(&connection.cluster, shown, &tell);
    let end = watch.follow(&session, &owner, request).await?;
    if matches!(end, End::Stopped(..) | End::Refused(_)) {
        let sentence =
            format!("The request stands, and `tidewright rollback {} --lift` withdraws it.", owner.reference());
        session.sequel = Some((Default::default(), sentence));
    }
    let mut progress = Progress::start(&[], [].iter());
    progress.close();
    session.conclude_for((&owner.name, &owner.name.to_string()), watch.number, &end, &progress, &success)
}

async fn confirm(args: &Args, preview: &Preview, question: String) -> Result<()> {
    match Person::find(false).filter(|_| !args.session.yes) {
        Some(person) => {
            person.tell(plan::lines(preview, true))?;
            person.confirm(&question).await
        }
        None => {
            say(plan::lines(preview, false));
            Ok(())
        }
    }
}
