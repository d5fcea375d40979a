//! Plays a history on one thread and a paused clock, so that it goes the same way each time.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use tidewright_cluster::Cluster;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout_at};

use crate::checker::{Offence, Verdict, ensure};
use crate::guards::Guard;
use crate::history::{Action, OWNERS, Turn};
use crate::world::{Counts, Shared, World};
use crate::{network, owner};

const EXPIRED: &str = "{\"type\":\"ERROR\",\"object\":{\"kind\":\"Status\",\"code\":410,\"reason\":\"Expired\"}}\n";

pub struct Run {
    pub world: Shared,
    rng: Rng,
    /// The operator's process.
    tasks: Vec<JoinHandle<()>>,
}

pub struct Outcome {
    pub verdict: Verdict,
    pub counts: Counts,
    /// Of the history itself, without its ending.
    pub writes: u64,
    /// The objects once the cluster has converged.
    pub converged: Vec<String>,
    pub trace: Vec<String>,
}

pub fn play(history: &[Turn], without: Option<Guard>, traced: bool) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let world = Arc::new(Mutex::new(World::new(without, traced)));
    let (mut writes, mut converged) = (0, Vec::new());
    let verdict = runtime.block_on(async {
        owner::EPOCH.set(Some(Instant::now()));
        let mut run = Run { world: world.clone(), rng: Rng::with_seed(0), tasks: Vec::new() };
        run.restart().await;
        for turn in history {
            run.take(turn).await?;
        }
        writes = world.lock().counts.writes;
        converged = run.converge().await?;
        run.stay_quiet().await?;
        run.remove_all().await
    });
    drop(runtime);
    let mut world = world.lock();
    Outcome { verdict, counts: world.counts, writes, converged, trace: world.trace.take().unwrap_or_default() }
}

impl Run {
    /// A write that is on its way may still arrive, but only before the next process starts.
    pub async fn restart(&mut self) {
        for task in std::mem::take(&mut self.tasks) {
            task.abort();
            let _ = task.await;
        }
        let mut world = self.world.lock();
        for mut call in std::mem::take(&mut world.network.calls) {
            if call.request.is_write() && self.rng.bool() {
                world.serve(&mut call);
            }
        }
        world.note(|| "  the operator starts".to_owned());
        world.network.replies.clear();
        world.network.watches.clear();
        world.writes_since_start = 0;
        world.owners.iter_mut().for_each(|owner| (owner.standing, owner.is_busy) = (None, false));
        drop(world);
        let cluster = Cluster::over(network::client(&self.world));
        let rollouts = Arc::<tidewright_owner::Rollouts>::default();
        let start = |owner| tokio::spawn(owner::run(self.world.clone(), cluster.clone(), rollouts.clone(), owner));
        self.tasks = (0..OWNERS).map(start).collect();
    }

    async fn crash(&mut self) {
        self.world.lock().counts.crashes += 1;
        self.restart().await;
    }

    async fn take(&mut self, turn: &Turn) -> Verdict {
        self.rng = Rng::with_seed(turn.seed);
        self.act(&turn.action);
        if turn.action == Action::Crash {
            self.crash().await;
        }
        let patience = Duration::from_millis(u64::from(turn.moves) * 10);
        self.advance(turn.moves, patience, |_| false).await.map(drop)
    }

    pub fn act(&mut self, action: &Action) {
        let mut world = self.world.lock();
        world.note(|| format!("{action:?}"));
        match *action {
            Action::Publish { owner, ref items } => world.publish(owner, items.clone()),
            Action::Remove { owner, keep_all } => world.remove(owner, keep_all),
            Action::Govern(owner, rule) => world.owners[owner].governance.rule = Some(rule),
            Action::Ask(owner, request) => world.ask(owner, request),
            Action::Approve(owner) => world.approve(owner),
            Action::Recheck => world.recheck(),
            Action::Meddle(key, meddling) => world.meddle(key, meddling),
            Action::Fail { after, count, fault } => world.weather.failing = Some((after, count, fault)),
            Action::Crash => {}
            Action::CrashAfter { writes, times } => {
                (world.weather.crashing, world.writes_since_start) = (Some((writes, times)), 0)
            }
            Action::FreezeWatches(frozen) => world.weather.watches_frozen = frozen,
            Action::StallControllers(stalled) => world.weather.controllers_stalled = stalled,
            Action::ExpireWatches => {
                world.network.watches.drain(..).for_each(|open| drop(open.lines.unbounded_send(EXPIRED.into())))
            }
            Action::CutWatches => world.network.watches.clear(),
        }
    }

    /// Goes on until the moves or the time are used up, or until no move is left and `is_done` holds. Says if it does.
    pub async fn advance(
        &mut self,
        mut moves: u32,
        time: Duration,
        is_done: impl Fn(&World) -> bool,
    ) -> Result<bool, crate::checker::Violation> {
        let deadline = Instant::now() + time;
        let activity = self.world.lock().network.activity.clone();
        while moves > 0 && Instant::now() < deadline {
            // The paused clock goes on only once every task waits.
            sleep(Duration::from_millis(1)).await;
            ensure(!self.tasks.iter().any(JoinHandle::is_finished), Offence::Panicked, || {
                "an owner's task ended".to_owned()
            })?;
            let (has_moved, must_crash) = {
                let mut world = self.world.lock();
                let has_moved = world.make_a_move(&mut self.rng);
                world.violation.clone().map_or(Ok(()), Err)?;
                if !has_moved && is_done(&world) {
                    return Ok(true);
                }
                let written = world.writes_since_start;
                let due = world.weather.crashing.as_mut().filter(|(writes, times)| written >= *writes && *times > 0);
                (has_moved, due.map(|(_, times)| *times -= 1).is_some())
            };
            if must_crash {
                self.crash().await;
            }
            if has_moved {
                moves -= 1;
            } else {
                let _ = timeout_at(deadline, activity.notified()).await;
            }
        }
        Ok(false)
    }
}
