//! Random histories, and smaller ones like them.

use fastrand::Rng;
use tidewright_api::ApprovalPolicy::{Always, Destructive, Never};

use crate::api::{Key, Kind};
use crate::governance::Rule;
use crate::manifests::{Item, KEYS};
use crate::world::FINALIZER;

/// Even owners are Components, and odd ones are Deployers.
pub const OWNERS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Refused,
    Throttled,
    Unavailable,
    RequestLost,
    /// The request takes effect.
    ReplyLost,
    /// The request takes effect, and the connection stays open.
    ReplyNeverComes,
}

/// What a stranger does to an object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meddling {
    Edit(&'static str),
    AddField(&'static str),
    Delete,
    /// Deletes it if it exists, and creates one of the same name.
    Create,
    RemoveLabels,
    /// Marks it for an owner in another cluster.
    Claim,
    AddFinalizer,
    LiftFinalizer(&'static str),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Publish {
        owner: usize,
        items: Vec<Item>,
    },
    Remove {
        owner: usize,
        keep_all: bool,
    },
    /// Before the owner exists.
    Govern(usize, Rule),
    /// Sets the annotation for a rollback.
    Ask(usize, &'static str),
    /// The plan that waits, if any.
    Approve(usize),
    Recheck,
    Meddle(Key, Meddling),
    /// Spoils `count` requests, after `after` good ones.
    Fail {
        after: u32,
        count: u32,
        fault: Fault,
    },
    Crash,
    /// Each of the next `times` processes dies right after its write of this number.
    CrashAfter {
        writes: u32,
        times: u32,
    },
    /// While they are frozen, watches deliver nothing and caches go stale.
    FreezeWatches(bool),
    /// Events that were not delivered yet never will be.
    ExpireWatches,
    CutWatches,
    StallControllers(bool),
}

/// An action, and how many moves of the scheduler follow it.
#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub action: Action,
    pub moves: u32,
    /// Each turn has its own, so that leaving one out disturbs the others little.
    pub seed: u64,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn vary(rng: &mut Rng, item: &mut Item) {
    match rng.u8(..13) {
        0..=2 => item.value = rng.u8(..4),
        3 => item.extra = !item.extra,
        4 => item.version = pick(rng, item.key.kind.versions()),
        5 => item.wave = rng.i16(-1..=1),
        6 => item.delete_wave = rng.i16(-1..=1),
        7 => item.adoption = pick(rng, &["", "never", "always", "always"]),
        8 if item.key.kind != Kind::Job => item.update = pick(rng, &["", "ssa-merge", "replace", "recreate"]),
        9 => item.delete = pick(rng, &["", "orphan", "orphan-on-apply", "orphan-on-delete"]),
        10 => item.reconcile = pick(rng, &["", "once", "on-object-or-component-change"]),
        11 => item.drift = pick(rng, &["", "", "report", "ignore"]),
        _ => item.purged = !item.key.kind.is_container() && rng.bool(),
    }
}

struct Author {
    rng: Rng,
    sets: [Vec<Item>; OWNERS],
    owners: Vec<usize>,
    keys: Vec<Key>,
    actions: Vec<Action>,
}

impl Author {
    fn add(&mut self, owner: usize, key: Key) {
        if !self.sets[owner].iter().any(|item| item.key == key) {
            let mut item = Item::plain(key);
            (0..self.rng.u8(..6)).for_each(|_| vary(&mut self.rng, &mut item));
            self.sets[owner].push(item);
        }
    }

    fn is_wanted(&self, key: Key) -> bool {
        self.sets.iter().flatten().any(|item| item.key == key)
    }

    fn revise(&mut self, owner: usize) {
        for _ in 0..if self.sets[owner].is_empty() { 5 } else { self.rng.u8(1..4) } {
            let (count, key) = (self.sets[owner].len(), pick(&mut self.rng, &self.keys));
            match self.rng.u8(..if count < 2 { 1 } else { 4 }) {
                0 if self.is_wanted(key) && self.rng.u8(..5) > 0 => {}
                0 => {
                    self.add(owner, key);
                    if key.kind == Kind::Widget && !self.is_wanted(Key::CRD) {
                        self.add(owner, Key::CRD);
                    }
                }
                1 => drop(self.sets[owner].remove(self.rng.usize(..count))),
                _ => {
                    let item = &mut self.sets[owner][self.rng.usize(..count)];
                    (0..2).for_each(|_| vary(&mut self.rng, item));
                }
            }
        }
        self.publish(owner);
    }

    fn publish(&mut self, owner: usize) {
        self.actions.push(Action::Publish { owner, items: self.sets[owner].clone() });
    }

    fn hand_over(&mut self, from: usize, to: usize) {
        let Some(Item { key, .. }) = self.sets[from].pop() else { return };
        self.add(to, key);
        let mut order = [from, to];
        self.rng.shuffle(&mut order);
        order.into_iter().for_each(|owner| self.publish(owner));
    }

    fn next(&mut self) {
        let rng = &mut self.rng;
        let (owner, other, key) = (pick(rng, &self.owners), pick(rng, &self.owners), pick(rng, &self.keys));
        let manager = pick(rng, &["stranger", "kubectl-edit"]);
        let action = match rng.u8(..32) {
            0..=8 => return self.revise(owner),
            9 | 10 => return self.hand_over(owner, other),
            11 | 12 => {
                self.sets[owner].clear();
                Action::Remove { owner, keep_all: rng.u8(..6) == 0 }
            }
            13..=21 => {
                use Meddling::*;
                let all = [
                    Edit(manager),
                    AddField(manager),
                    Delete,
                    Create,
                    Create,
                    RemoveLabels,
                    Claim,
                    AddFinalizer,
                    LiftFinalizer(FINALIZER),
                ];
                Action::Meddle(key, pick(rng, &all))
            }
            22..=24 => {
                use Fault::*;
                let fault =
                    pick(rng, &[Refused, Throttled, Unavailable, RequestLost, ReplyLost, ReplyLost, ReplyNeverComes]);
                Action::Fail { after: rng.u32(..20), count: rng.u32(1..8), fault }
            }
            25 | 26 => Action::CrashAfter { writes: rng.u32(1..6), times: pick(rng, &[1, 1, 8]) },
            27 | 28 => Action::FreezeWatches(rng.u8(..3) > 0),
            29 => Action::StallControllers(rng.bool()),
            30 => pick(rng, &[&Action::ExpireWatches, &Action::CutWatches]).clone(),
            _ => pick(rng, &[&Action::Crash, &Action::Recheck]).clone(),
        };
        self.actions.push(action);
    }
}

pub fn random(seed: u64) -> Vec<Turn> {
    let mut rng = Rng::with_seed(seed);
    let (mut owners, mut keys) = (Vec::from_iter(0..OWNERS), KEYS.to_vec());
    rng.shuffle(&mut owners);
    owners.truncate(rng.usize(1..=3));
    rng.shuffle(&mut keys);
    keys.truncate(rng.usize(3..=KEYS.len()));
    // A container is of interest with contents, and contents with their container.
    keys.extend(
        KEYS.into_iter().filter(|container| keys.iter().any(|key| container.contains(*key))).collect::<Vec<_>>(),
    );
    let mut author = Author { rng: rng.fork(), sets: Default::default(), owners, keys, actions: Vec::new() };
    author.revise(author.owners[0]);
    (0..rng.u8(4..20)).for_each(|_| author.next());
    let turn = |action| Turn { action, moves: pick(&mut rng, &[0, 3, 10, 25, 60, 150, 150]), seed: rng.u64(..) };
    author.actions.into_iter().map(turn).collect()
}

/// A random history whose owners keep their revisions, go back to them, and ask for approval.
pub fn governed(seed: u64) -> Vec<Turn> {
    let rng = &mut Rng::with_seed(!seed);
    let turn = |rng: &mut Rng, action| Turn { action, moves: pick(rng, &[0, 10, 25, 60, 150, 150]), seed: rng.u64(..) };
    let govern = |owner| {
        let rule = Rule { approval: pick(rng, &[Never, Never, Destructive, Always]), goes_back_by_itself: rng.bool() };
        Turn { action: Action::Govern(owner, rule), moves: 0, seed: 0 }
    };
    let (mut turns, mut owners) = (Vec::from_iter((0..OWNERS).map(govern)), Vec::new());
    for next in random(seed) {
        let publisher = if let Action::Publish { owner, .. } = next.action { Some(owner) } else { None };
        owners.extend(publisher);
        turns.push(next);
        if rng.u8(..4) > 0 {
            let owner = publisher.unwrap_or_else(|| pick(rng, &owners));
            turns.push(turn(rng, Action::Approve(owner)));
        }
        if rng.u8(..4) == 0 {
            let requests = ["previous", "previous", "previous,allow-data-loss", "1", "2", "3", "lift"];
            let action = Action::Ask(pick(rng, &owners), pick(rng, &requests));
            turns.push(turn(rng, action));
        }
    }
    turns
}

pub fn of(seed: u64) -> Vec<Turn> {
    if seed % 2 == 1 { governed(seed) } else { random(seed) }
}

/// Histories with one thing less: a turn, an object, or the peculiarities of an object.
fn smaller(history: &[Turn]) -> Vec<Vec<Turn>> {
    let without_turn = |at| [&history[..at], &history[at + 1..]].concat();
    let with_items = |change: &dyn Fn(&mut Vec<Item>)| {
        let mut turns = history.to_vec();
        for turn in &mut turns {
            if let Action::Publish { items, .. } = &mut turn.action {
                change(items);
            }
        }
        turns
    };
    let plainer: [fn(&mut Item); 8] = [
        |item| (item.value, item.extra, item.version) = (0, false, "v1"),
        |item| (item.wave, item.delete_wave) = (0, 0),
        |item| item.purged = false,
        |item| item.adoption = "",
        |item| item.update = Item::plain(item.key).update,
        |item| item.delete = "",
        |item| item.reconcile = "",
        |item| item.drift = "",
    ];
    let mut all: Vec<_> = (0..history.len()).rev().map(without_turn).collect();
    all.extend(KEYS.map(|key| with_items(&|items| items.retain(|item| item.key != key))));
    all.extend(plainer.map(|simplify| with_items(&|items| items.iter_mut().for_each(simplify))));
    all
}

pub fn shrink(mut history: Vec<Turn>, still_fails: impl Fn(&[Turn]) -> bool) -> Vec<Turn> {
    while let Some(next) = smaller(&history).into_iter().find(|next| *next != history && still_fails(next)) {
        history = next;
    }
    history
}
