//! The work of a revision in its order, and which of it needs another look.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use crate::{Member, ObjectKey, Stage};

/// Applying one member, or purging it.
#[derive(Clone, Debug)]
pub(super) struct Task {
    pub member: Arc<Member>,
    pub stage: Stage,
    /// The first task that waits for this one. Those before it go on side by side.
    successor: usize,
    wake_at: Option<Timestamp>,
}

/// What a look at a task has shown.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Finding {
    Done,
    /// It holds up what follows. Until its turn comes or its object changes, another look would tell nothing.
    Waiting,
    Restless,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Agenda {
    pub members: Arc<[Arc<Member>]>,
    tasks: Vec<Task>,
    /// The places of all tasks, sorted by their objects.
    by_key: Vec<usize>,
    unfinished: BTreeSet<usize>,
    restless: BTreeSet<usize>,
    timers: BTreeSet<(Timestamp, usize)>,
}

impl Agenda {
    pub fn new(members: Arc<[Arc<Member>]>) -> Self {
        let mut tasks = Vec::with_capacity(members.len());
        let mut add = |group: &[Arc<Member>], stage| {
            let successor = tasks.len() + group.len();
            tasks.extend(group.iter().map(|member| Task { member: member.clone(), stage, successor, wake_at: None }));
        };
        let (mut to_purge, mut last_wave) = (Vec::<Arc<Member>>::new(), i16::MIN);
        for wave in members.chunk_by(|a, b| a.apply_order == b.apply_order) {
            let order = wave[0].apply_order;
            add(&Vec::from_iter(to_purge.extract_if(.., |it| it.purge_order < Some(order))), Stage::Purge(last_wave));
            wave.chunk_by(|a, b| a.stage == b.stage).for_each(|group| add(group, Stage::Apply(order)));
            to_purge.extend(wave.iter().filter(|member| member.purge_order.is_some()).cloned());
            last_wave = order;
        }
        add(&to_purge, Stage::Purge(last_wave));
        let mut by_key = Vec::from_iter(0..tasks.len());
        by_key.sort_by_key(|at| &tasks[*at].member.key);
        let all = BTreeSet::from_iter(0..tasks.len());
        Self { members, tasks, by_key, unfinished: all.clone(), restless: all, timers: BTreeSet::new() }
    }

    pub fn task(&self, at: usize) -> &Task {
        &self.tasks[at]
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Task> {
        self.unfinished.iter().map(|at| &self.tasks[*at])
    }

    /// From `start` on: the first unfinished tasks that go on side by side, and where the tasks behind them begin.
    pub fn next_group(&self, start: usize) -> Option<(Vec<usize>, usize)> {
        let end = self.tasks[*self.unfinished.range(start..).next()?].successor;
        Some((self.unfinished.range(start..end).copied().collect(), end))
    }

    pub fn restless_from(&self, start: usize) -> Vec<usize> {
        self.restless.range(start..).copied().collect()
    }

    /// `wake_at` is when the finding may stop being true without any event.
    pub fn file(&mut self, at: usize, finding: Finding, wake_at: Option<Timestamp>) {
        if let Some(earlier) = std::mem::replace(&mut self.tasks[at].wake_at, wake_at) {
            self.timers.remove(&(earlier, at));
        }
        self.timers.extend(wake_at.map(|time| (time, at)));
        for (set, belongs) in
            [(&mut self.unfinished, finding != Finding::Done), (&mut self.restless, finding == Finding::Restless)]
        {
            if belongs {
                set.insert(at)
            } else {
                set.remove(&at)
            };
        }
    }

    pub fn reopen(&mut self, key: &ObjectKey) {
        let mut place = self.by_key.partition_point(|at| self.tasks[*at].member.key < *key);
        while let Some(&at) = self.by_key.get(place).filter(|at| self.tasks[**at].member.key == *key) {
            self.file(at, Finding::Restless, None);
            place += 1;
        }
    }

    pub fn reopen_due(&mut self, now: Timestamp) {
        while let Some(&(_, at)) = self.timers.first().filter(|(time, _)| *time <= now) {
            self.file(at, Finding::Restless, None);
        }
    }

    pub fn next_timer(&self) -> Option<Timestamp> {
        self.timers.first().map(|(time, _)| *time)
    }
}
