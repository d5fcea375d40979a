//! `tidewright rollback`

use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};
use tidewright_api::{PendingPlan, RevisionOutcome};
use tidewright_cluster::Cluster;
use tidewright_cluster::preview::{Preview, Verb};
use tidewright_engine::{Blocker, ObjectKey, Stage, Trouble, Wait};
use tidewright_owner::history::{self, Request};
use tidewright_owner::release::{End, Release};

use super::delivering::{self, Manner};
use super::session::{self, Session};
use crate::owner::{Kind, OwnerView, Reference, earlier, steering};
use crate::terminal::progress::Progress;
use crate::terminal::{Line, Person, Tone, plan, say, warn};
use crate::{connection, revision};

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
    if owner.kind == Kind::Release {
        ensure!(!args.lift, "nothing holds {} back: its next `tidewright apply` is delivered as usual", owner.name);
        return of_release(
            &args,
            &mut session,
            &Release::new(&connection.cluster, &connection.namespace, &owner.name.name),
        )
        .await;
    }
    ensure!(!owner.suspended, "{} is suspended; `tidewright resume {}` ends that", owner.name, owner.reference());
    by_the_operator(&args, &mut session, &connection.cluster, owner).await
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

async fn of_release(args: &Args, session: &mut Session<'_>, release: &Release) -> Result<()> {
    let propose = async {
        let record = release.read().await?.context("it has just been deleted")?;
        let to = history::target(&record.course.history, args.to).map_err(Error::msg)?.clone();
        let proposal = revision::going_back(release, record, &to, !args.allow_data_loss).await?;
        confirm(args, &proposal.preview(release).await?, format!("Roll {release} back to revision {}?", to.revision))
            .await?;
        Ok(proposal)
    };
    let proposal = session.interruptibly(propose).await.with_context(|| release.to_string())?;
    session.restart_clock();
    let lock = session.lock(release).await?;
    let delivered = async {
        let is_unchanged = release.read().await?.and_then(|it| it.resource_version) == proposal.record.resource_version;
        ensure!(is_unchanged, "{release} has changed since the plan was made; run the command again");
        delivering::deliver(session, (release, &lock), proposal, Manner::default()).await
    };
    let delivered = delivered.await;
    lock.release().await;
    delivered?.conclude(session, release)
}

async fn by_the_operator(
    args: &Args,
    session: &mut Session<'_>,
    cluster: &Arc<Cluster>,
    owner: OwnerView,
) -> Result<()> {
    let mut request = Request { lifts: args.lift, allows_data_loss: args.allow_data_loss, ..Request::default() };
    let mut shown = Preview::default();
    if !args.lift {
        let to = history::target(&owner.course.history, args.to)
            .map_err(Error::msg)
            .with_context(|| owner.name.to_string())?;
        shown = session.interruptibly(earlier::plan_of_rollback(cluster, &owner, to, !args.allow_data_loss)).await?;
        session
            .interruptibly(confirm(args, &shown, format!("Roll {} back to revision {}?", owner.name, to.revision)))
            .await?;
        request.to = Some(to.revision);
    } else if owner.course.rollback.is_none() {
        bail!("no rollback holds {}", owner.name);
    }
    session.restart_clock();
    let success = request
        .to
        .map_or("follows its source again".to_owned(), |to| format!("is back at revision {to}, and stays there"));
    let mut watch = Watch { cluster, shown, number: 0, message: "the operator has not answered yet".to_owned() };
    let end = tokio::select! {
        end = watch.follow(&owner, request) => end?,
        stop = session.stop() => End::Stopped(Some(watch.wait()), stop),
    };
    if matches!(end, End::Stopped(..) | End::Refused(_)) {
        let sentence =
            format!("The request stands, and `tidewright rollback {} --lift` withdraws it.", owner.reference());
        session.sequel = Some((Default::default(), sentence));
    }
    let mut progress = Progress::start(&[], [].iter());
    progress.close();
    session.conclude_for((&owner.name, &owner.name.to_string()), watch.number, &end, &progress, &success)
}

struct Watch<'a> {
    cluster: &'a Arc<Cluster>,
    shown: Preview,
    number: i64,
    message: String,
}

impl Watch<'_> {
    fn wait(&self) -> Wait {
        Wait {
            stage: Stage::Checks,
            on: vec![Blocker { key: None, detail: self.message.clone(), trouble: Trouble::None }],
        }
    }

    async fn follow(&mut self, owner: &OwnerView, request: Request) -> Result<End> {
        let (is_lifted, mut has_approved) = (request.lifts, false);
        let mut now = steering::request(self.cluster, owner, request).await?;
        loop {
            let (course, is_news) = (&now.course, self.message != now.message);
            self.message.clone_from(&now.message);
            let Some(rollback) = course.rollback.as_ref().filter(|_| !is_lifted) else {
                ensure!(is_lifted, "{}: a newer revision has taken the rollback's place", now.name);
                self.number = course.history.last().map_or(0, |last| last.revision);
                return Ok(End::Settled(None));
            };
            self.number = rollback.revision;
            let inputs = history::entry(&course.history, rollback.to).map(|to| &to.inputs);
            let pending = course.pending_plan.as_ref().filter(|plan| Ok(&plan.inputs) == inputs);
            match (history::entry(&course.history, rollback.revision).map(|entry| entry.outcome), pending) {
                (Ok(RevisionOutcome::Succeeded), _) => return Ok(End::Settled(None)),
                (Ok(RevisionOutcome::Failed), _) => return Ok(End::Failed(self.wait())),
                (Err(_), None) if now.state == "Error" => return Ok(End::Refused(self.wait())),
                // Whoever may approve has just seen the plan, and said yes.
                (_, Some(plan)) if self.has_shown(plan) && !std::mem::replace(&mut has_approved, true) => {
                    if let Err(error) = steering::approve(self.cluster, &now, &plan.id).await {
                        warn(&format!("someone else has to approve it: {error:#}"));
                    }
                }
                _ if is_news => say([Line::of(Tone::Plain, format!("waiting  {}", self.message))]),
                _ => {}
            }
            now = steering::read_again(self.cluster, &now).await?;
        }
    }

    fn has_shown(&self, plan: &PendingPlan) -> bool {
        let is_shown = |key: &ObjectKey| {
            self.shown.changes.iter().any(|it| it.key == *key && matches!(it.verb, Verb::Prune | Verb::Recreate))
        };
        let is_within =
            |verb: Verb| plan.summary.get(verb.word()).is_none_or(|count| *count as usize <= self.shown.count(verb));
        plan.destroys.iter().all(is_shown) && is_within(Verb::Prune) && is_within(Verb::Recreate)
    }
}
