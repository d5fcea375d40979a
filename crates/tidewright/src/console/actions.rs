//! What an action would do, and the doing of it, by the functions that the commands call.

use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use tidewright_cluster::preview::Preview;
use tidewright_engine::{ObjectKey, some_of};
use tidewright_fetch::digest::fingerprint;
use tidewright_owner::history::Request;
use tidewright_owner::release::End;

use super::jobs::Job;
use super::route::{Action, Address, Query};
use super::state::Console;
use crate::owner::{Kind, OwnerView, earlier, links, steering};
use crate::rollback::{self, Planned, Watch};
use crate::session::{self, Session};

/// Shown before an action is confirmed.
#[derive(Default)]
pub struct Brief {
    pub effect: String,
    pub command: String,
    pub plan: Option<Preview>,
    /// Components that stop as well.
    pub dependents: Vec<ObjectKey>,
    /// Come back with the confirmation, and tie it to what was shown.
    pub fields: Vec<(&'static str, String)>,
}

/// Those that make sense for it now.
pub fn offered(owner: &OwnerView) -> Vec<Action> {
    let (course, is_managed) = (&owner.course, owner.kind != Kind::Release);
    let can_go_back = course.history.iter().rev().skip(1).any(|entry| entry.content.is_some());
    let all = [
        (Action::Reconcile, is_managed && !owner.suspended),
        (Action::Suspend, is_managed && !owner.suspended),
        (Action::Resume, owner.suspended),
        (Action::Lift, is_managed && course.rollback.is_some() && !owner.suspended),
        (Action::Rollback, can_go_back && !owner.suspended && owner.state != "Deleting"),
    ];
    all.into_iter().filter_map(|(action, is_offered)| is_offered.then_some(action)).collect()
}

async fn read(console: &Console, address: &Address, action: Action) -> Result<OwnerView> {
    let owner = OwnerView::read(&console.cluster, &address.namespace, address.kind, &address.name).await?;
    let owner = owner.with_context(|| format!("{} is gone", address.reference()))?;
    if action != Action::Rollback {
        steering::path_of(&owner)?;
    }
    if matches!(action, Action::Reconcile | Action::Rollback | Action::Lift) {
        steering::ensure_is_active(&owner)?;
    }
    ensure!(action != Action::Lift || owner.course.rollback.is_some(), "no rollback holds {}", owner.name);
    Ok(owner)
}

async fn plan_rollback(console: &Console, owner: &OwnerView, query: &Query) -> Result<(Planned, String)> {
    let planned = rollback::plan(&console.cluster, owner, query.revision("to")?, allows_data_loss(query)).await?;
    let from = owner.course.history.last().map_or(0, |last| last.revision);
    let changes = planned.preview.changes.iter().map(|it| format!("{} {} {}", it.verb.word(), it.key.group, it.key));
    let mut parts = Vec::from_iter(changes.chain([format!("{from} {}", planned.to)]));
    parts.sort();
    Ok((planned, hex::encode(fingerprint(parts))))
}

fn allows_data_loss(query: &Query) -> bool {
    query.get("allow-data-loss") == "true"
}

pub async fn brief(console: &Console, address: &Address, action: Action, query: &Query) -> Result<Brief> {
    let owner = read(console, address, action).await?;
    let plain = |verb: &str, arguments: &[&str], effect: &str| Brief {
        effect: effect.to_owned(),
        command: console.command(verb, address, arguments),
        ..Brief::default()
    };
    Ok(match action {
        Action::Reconcile => plain(
            "reconcile",
            &[],
            "The operator checks the source and every member now. It repairs drift, and delivers a new revision if \
             the source has one.",
        ),
        Action::Suspend => {
            let (dependents, caveat) = links::dependents_in_sight(&console.cluster, &owner).await;
            let caveat =
                caveat.map(|it| format!(" It may stop dependents that are not shown: {it}.")).unwrap_or_default();
            let effect = "The operator stops delivering, repairing and pruning for it. What runs keeps running.";
            Brief { dependents, ..plain("suspend", &[], &format!("{effect}{caveat}")) }
        }
        Action::Resume => plain(
            "resume",
            &[],
            "The operator takes it up again. Edits by hand are repaired, and what the source has offered meanwhile is \
             delivered.",
        ),
        Action::Lift => plain(
            "rollback",
            &["--lift"],
            "The operator delivers what the source offers again, even if that is the revision that was rolled back.",
        ),
        Action::Approve => {
            let pending = steering::pending(&owner, query.get("plan"))?;
            let effect = format!("The operator delivers revision {}, as this plan says.", pending.revision);
            let (plan, fields) =
                (earlier::pending_plan(&console.cluster, &owner).await?, vec![("plan", pending.id.clone())]);
            Brief { plan: Some(plan), fields, ..plain("approve", &["--plan", &pending.id], &effect) }
        }
        Action::Rollback => {
            let (Planned { to, preview, .. }, shown) = plan_rollback(console, &owner, query).await?;
            let (to, loses) = (to.to_string(), allows_data_loss(query));
            let arguments = Vec::from_iter(["--to", &to].into_iter().chain(loses.then_some("--allow-data-loss")));
            let holds = match owner.kind {
                Kind::Release => "The next apply is delivered as usual.",
                _ => "That holds until the source, the spec or a Secret changes.",
            };
            let effect =
                format!("The manifests of revision {to} are delivered again. Data does not come back. {holds}");
            let fields = vec![("to", to.clone()), ("allow-data-loss", loses.to_string()), ("shown", shown)];
            Brief { plan: Some(preview), fields, ..plain("rollback", &arguments, &effect) }
        }
    })
}

pub fn start(console: &Rc<Console>, address: &Address, action: Action, form: Query) {
    let (console, address, started) = (console.clone(), address.clone(), Timestamp::now());
    let running = console.jobs.running.subscribe();
    console.jobs.report(&address, Job { action, started, has_succeeded: None, message: String::new() });
    tokio::task::spawn_local(async move {
        let report =
            |has_succeeded, message| console.jobs.report(&address, Job { action, started, has_succeeded, message });
        match Box::pin(perform(&console, &address, action, &form, &|text| report(None, text.to_owned()))).await {
            Ok(message) => report(Some(true), message),
            Err(error) => report(Some(false), format!("{error:#}")),
        }
        drop(running);
    });
}

async fn perform(
    console: &Console,
    address: &Address,
    action: Action,
    form: &Query,
    tell: &dyn Fn(&str),
) -> Result<String> {
    let (cluster, args) = (&console.cluster, session::Args::unattended());
    let mut session = Session::new(&args)?;
    let owner = session.in_time(read(console, address, action)).await?;
    let (request, shown) = match action {
        Action::Suspend | Action::Resume => {
            let owner = session.in_time(steering::set_suspended(cluster, &owner, action == Action::Suspend)).await?;
            return Ok(format!("it is {}", if owner.suspended { "suspended" } else { "resumed" }));
        }
        Action::Reconcile => {
            let owner = session
                .in_time(steering::reconcile(cluster, &owner, &mut |text| tell(&format!("waiting {text}"))))
                .await?;
            ensure!(owner.state == "Ready", "{}", owner.message);
            return Ok("it has been checked, and is ready".to_owned());
        }
        Action::Approve => {
            let user = session.in_time(steering::approve(cluster, &owner, form.get("plan"))).await?;
            let now = session.in_time(steering::await_approval(cluster, owner)).await?;
            let caveat = now.course.pending_plan.map_or("", |_| "; the operator has not taken that up yet");
            return Ok(format!("approved by {user}{caveat}"));
        }
        Action::Lift => (Request { lifts: true, ..Request::default() }, Preview::default()),
        Action::Rollback => {
            let (planned, now) = session.in_time(plan_rollback(console, &owner, form)).await?;
            ensure!(now == form.get("shown"), "the plan has changed since it was shown, so nothing was done");
            if let Some((release, proposal)) = planned.of_release {
                let delivered = rollback::deliver(&mut session, &release, proposal).await?;
                return outcome(&delivered.end, format!("it is back at revision {}", planned.to));
            }
            (
                Request { to: Some(planned.to), allows_data_loss: allows_data_loss(form), ..Request::default() },
                planned.preview,
            )
        }
    };
    let success = rollback::success_of(&request);
    outcome(&Watch::new(cluster, shown, tell).follow(&session, &owner, request).await?, format!("it {success}"))
}

fn outcome(end: &End, success: String) -> Result<String> {
    let (word, wait) = match end {
        End::Settled(_) => return Ok(success),
        End::Refused(wait) => ("refused", Some(wait)),
        End::Failed(wait) => ("failed", Some(wait)),
        End::Stopped(wait, _) => ("not finished in time", wait.as_ref()),
    };
    bail!("{word}: {}", some_of(wait.map_or(&[][..], |wait| &wait.on), "; "))
}
