//! One fleet put to several uses, since installing it takes most of the time.

use std::collections::HashSet;
use std::slice;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tidewright_sandbox::Request;
use tokio::time::sleep;

use super::fleet;
use crate::api::{Change, each};
use crate::arena::Arena;
use crate::operators::Source;
use crate::operators::owners::{self, Goal};
use crate::results::percentile;
use crate::workload::{app_names, apps, config_map, object, plain, yaml};

const REPAIRS: usize = 100;
const SECRETS_PER_OWNER: usize = 5;
const MEMBER_RESOURCES: [&str; 4] = ["configmaps", "deployments", "serviceaccounts", "services"];

pub async fn run(arena: &Arena<'_>, size: usize) -> Result<()> {
    let names = app_names(size);
    let members = apps(&names, 1);
    let source = Source::create(arena, "app", fleet::files(1)).await?;
    // An operator that no owner sends to a Secret has no reason to watch any.
    arena.admin.apply(&secret("variables")).await?;
    let mut fleet: Vec<_> = names.iter().map(|name| fleet::owner(&source, name)).collect();
    for owner in &mut fleet {
        owner["spec"]["requeueInterval"] = format!("{}s", arena.args.requeue).into();
        owner["spec"]["postBuild"]["substituteFrom"] = json!([{"name": "variables"}]);
    }
    install_with_latecomer(arena, &fleet, &members).await?;
    arena.guard("requeue", requeue(arena)).await?;
    arena.guard("repair", repair(arena, &names)).await?;
    arena.guard("secrets", unrelated_secrets(arena, size * SECRETS_PER_OWNER)).await?;
    arena.guard("reapply", reapply(arena, &fleet, members.len())).await?;
    arena.guard("restart", restart(arena, &members)).await
}

fn secret(name: &str) -> Value {
    object("v1", "Secret", name, json!({"stringData": {"filler": "x".repeat(1024)}}))
}

fn count(requests: &[Request], wanted: impl Fn(&Request) -> bool) -> f64 {
    requests.iter().filter(|request| wanted(request)).count() as f64
}

/// The small owner is created right after the last of the fleet, when the most are waiting ahead of it.
async fn install_with_latecomer(arena: &Arena<'_>, fleet: &[Value], members: &[Value]) -> Result<()> {
    let member = [config_map("latecomer", "first")];
    let latecomer = Source::create(arena, "latecomer", plain(yaml(&member))).await?.owner("latecomer", json!({}));
    let mut seconds = 0.0;
    let mut watch = arena.admin.watch(&latecomer).await?;
    let create = async {
        each(fleet, |owner| arena.admin.apply(owner)).await?;
        let created = Instant::now();
        arena.admin.apply(&latecomer).await?;
        let ready = watch.next(|change| change.name == "latecomer" && Goal::Generation(1).is_met(change)).await?;
        seconds = ready.at.duration_since(created).as_secs_f64();
        Ok(())
    };
    let all = [members, &member].concat();
    owners::measure(arena, "install", (fleet, Goal::Generation(1)), create, arena.admin.expect_present(&all)).await?;
    arena.record("latecomer.seconds", seconds);
    arena.admin.delete(&latecomer).await?;
    arena.guard("install", owners::reach(arena, &mut watch, slice::from_ref(&latecomer), Goal::Gone)).await
}

async fn requeue(arena: &Arena<'_>) -> Result<()> {
    arena.rest().await;
    let before = arena.requests().len();
    sleep(Duration::from_secs(2 * arena.args.requeue)).await;
    arena.record("requeue.other-requests", count(&arena.requests()[before..], |request| !request.watch));
    Ok(())
}

/// Edits and deletes by turns, each time in another owner, since repeated drift is repaired with backoff.
async fn repair(arena: &Arena<'_>, names: &[String]) -> Result<()> {
    let mut watch = arena.admin.watch(&config_map("any", "")).await?;
    let (mut times, mut most_requests) = (Vec::new(), 0.0);
    let mut before = arena.requests().len();
    for (turn, name) in names.iter().step_by(names.len().div_ceil(REPAIRS)).enumerate() {
        arena.note_progress(&format!("ConfigMap {name} was not repaired"));
        let (member, disturbed) = (config_map(name, "v1"), Instant::now());
        match turn % 2 {
            0 => arena.admin.merge(&member, json!({"data": {"key": "by hand"}})).await?,
            _ => arena.admin.delete(&member).await?,
        }
        let is_right = |change: &Change| change.object.as_ref().is_some_and(|it| it.data["data"] == member["data"]);
        watch.next(|change| change.name == *name && !is_right(change)).await?;
        let repaired = watch.next(|change| change.name == *name && is_right(change)).await?.at;
        times.push(repaired.duration_since(disturbed).as_secs_f64() * 1000.0);
        // The status and the event follow the repair, and count towards it.
        sleep(Duration::from_millis(100)).await;
        let requests = arena.requests();
        most_requests = count(&requests[before..], |request| !request.watch).max(most_requests);
        before = requests.len();
    }
    arena.record("repair.median-ms", percentile(&mut times, 50));
    arena.record("repair.p99-ms", percentile(&mut times, 99));
    arena.record("repair.most-requests", most_requests);
    Ok(())
}

async fn unrelated_secrets(arena: &Arena<'_>, count: usize) -> Result<()> {
    let before = arena.operator_mebibytes();
    each(0..count, |number| async move { arena.admin.apply(&secret(&format!("unrelated-{number}"))).await }).await?;
    arena.rest().await;
    arena.record("secrets.growth-mib", arena.operator_mebibytes() - before);
    arena.record_peak("secrets");
    Ok(())
}

fn checked_members(requests: &[Request]) -> usize {
    requests.iter().filter(|it| it.dry_run).map(|it| (&it.resource, &it.name)).collect::<HashSet<_>>().len()
}

async fn reapply(arena: &Arena<'_>, fleet: &[Value], members: usize) -> Result<()> {
    let mut watch = arena.admin.watch(&fleet[0]).await?;
    let patch = json!({"spec": {"reapplyInterval": format!("{}s", arena.args.reapply)}});
    each(fleet, |owner| arena.admin.merge(owner, patch.clone())).await?;
    owners::reach(arena, &mut watch, fleet, Goal::Generation(2)).await?;
    // The events about the new generation are not what is counted here.
    sleep(Duration::from_secs(1)).await;
    let before = arena.requests().len();
    sleep(Duration::from_secs(2 * arena.args.reapply)).await;
    let requests = &arena.requests()[before..];
    let checked = checked_members(requests);
    ensure!(checked >= members, "only {checked} of {members} members were checked in two intervals");
    arena.record("reapply.dry-runs", count(requests, |request| request.dry_run));
    arena.record("reapply.other-requests", count(requests, |request| !request.watch && !request.dry_run));
    Ok(())
}

/// The reapply interval is still short, so a dry run of each member shows that the new process has seen them all.
async fn restart(arena: &Arena<'_>, members: &[Value]) -> Result<()> {
    let before = arena.requests().len();
    arena.start_operator(&[]).await?;
    loop {
        let checked = checked_members(&arena.requests()[before..]);
        if checked >= members.len() {
            break;
        }
        arena.note_progress(&format!("{checked} of {} members were checked", members.len()));
        sleep(Duration::from_secs(1)).await;
    }
    arena.admin.expect_present(members).await?;
    let is_member_write = |request: &Request| request.is_write() && MEMBER_RESOURCES.contains(&&*request.resource);
    arena.record("restart.member-writes", count(&arena.requests()[before..], is_member_write));
    arena.record_peak("restart");
    Ok(())
}
