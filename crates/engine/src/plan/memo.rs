//! What one plan leaves for the next, so that the work for a wave or a wake does not grow with the number of members.
//!
//! A plan without it gives the same steps.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::Goal;
use super::agenda::Agenda;
use crate::{Member, ObjectKey};

type Members = Arc<[Arc<Member>]>;

#[derive(Clone, Debug, Default)]
pub(crate) struct Memo {
    /// Absent while the next plan has to start from nothing.
    goal: Option<(Aim, Option<Members>)>,
    pub(super) agenda: Agenda,
    /// The digests of members that share an object, in their order.
    pub(super) turns: HashMap<ObjectKey, Vec<Arc<str>>>,
    /// Hooks and definitions that the revision does not work on, each with whether it renders them.
    pub(super) idle: Vec<(ObjectKey, bool)>,
    pub(super) is_chart: bool,
    pub(super) has_leavers: bool,
    /// The next waves of deletion, as far as no guard has to be asked about them.
    pub(super) unguarded: VecDeque<(i16, Vec<ObjectKey>)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Aim {
    Deliver,
    Hold,
    Remove { keep_all: bool },
}

fn parts(goal: Goal<'_>) -> (Aim, Option<&Members>) {
    match goal {
        Goal::Deliver(desired) => (Aim::Deliver, Some(&desired.members)),
        Goal::Hold(desired) => (Aim::Hold, Some(&desired.members)),
        Goal::Remove { keep_all, .. } => (Aim::Remove { keep_all }, None),
    }
}

impl Memo {
    pub fn is_for(&self, goal: Goal) -> bool {
        let (aim, members) = parts(goal);
        let is_same = |known: &Option<_>| known.as_ref().map(Arc::as_ptr) == members.map(Arc::as_ptr);
        self.goal.as_ref().is_some_and(|known| known.0 == aim && is_same(&known.1))
    }

    pub(super) fn keep_for(&mut self, goal: Option<Goal>) {
        self.goal = goal.map(parts).map(|(aim, members)| (aim, members.cloned()));
    }

    pub fn reopen(&mut self, key: &ObjectKey) {
        self.agenda.reopen(key);
    }
}
