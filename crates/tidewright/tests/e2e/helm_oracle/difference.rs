//! Compares what one step did on two sides.

use std::collections::BTreeSet;

use serde_json::Value;

use super::content::differing_fields;
use super::course::Action;
use super::identity::Id;
use super::observation::{Object, Observation, Write};
use super::roles::Roles;
use super::unpredictable::Fields;

/// One side's step.
#[derive(Clone, Copy)]
pub struct Transition<'a> {
    pub before: &'a Observation,
    pub after: &'a Observation,
}

/// An object at some moment within a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Absent,
    Old,
    Updated,
    /// For the how-manyth time in this step.
    Created(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Aspect {
    Exists {
        helm: bool,
        ours: bool,
    },
    Field {
        pointer: String,
        helm: Value,
        ours: Value,
    },
    KeepsUid {
        helm: bool,
        ours: bool,
    },
    KeepsGeneratedValue {
        pointer: String,
        helm: bool,
        ours: bool,
    },
    Creations {
        helm: usize,
        ours: usize,
    },
    /// The object's state when a hook was created, which holds the order of hooks and of all else around them.
    FoundBy {
        hook: Id,
        helm: State,
        ours: State,
    },
    WrittenWithoutChange,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub id: Id,
    pub aspect: Aspect,
}

impl std::fmt::Display for Difference {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let aspect = match &self.aspect {
            Aspect::FoundBy { hook, helm, ours } => {
                format!("at the creation of {hook}, helm: {helm:?}, ours: {ours:?}")
            }
            Aspect::Field { pointer, helm, ours } => format!("{pointer}, helm: {helm}, ours: {ours}"),
            other => format!("{other:?}"),
        };
        write!(out, "{}: {aspect:.400}", self.id)
    }
}

impl<'a> Transition<'a> {
    pub fn was(self, id: &Id) -> Option<&'a Object> {
        self.before.objects.get(id)
    }

    pub fn is(self, id: &Id) -> Option<&'a Object> {
        self.after.objects.get(id)
    }

    /// `None` unless it exists before and after.
    fn keeps(self, id: &Id, same: impl Fn(&Object, &Object) -> bool) -> Option<bool> {
        Some(same(self.was(id)?, self.is(id)?))
    }

    fn keeps_uid(self, id: &Id) -> Option<bool> {
        self.keeps(id, |was, is| was.uid == is.uid)
    }

    fn keeps_field(self, id: &Id, pointer: &str) -> Option<bool> {
        self.keeps(id, |was, is| was.content.pointer(pointer) == is.content.pointer(pointer))
    }

    fn changes_content(self, id: &Id) -> bool {
        self.keeps_field(id, "") == Some(false)
    }

    fn creations_of(self, id: &Id) -> impl Iterator<Item = usize> {
        let writes = self.after.writes.iter().enumerate();
        writes.filter(move |(_, it)| it.0 == Write::Create && it.1 == *id).map(|(moment, _)| moment)
    }

    fn state(self, id: &Id, moment: usize, ignored: &[Write]) -> State {
        let (mut state, mut creations) = (self.was(id).map_or(State::Absent, |_| State::Old), 0);
        for (write, _) in self.after.writes[..moment].iter().filter(|it| it.1 == *id && !ignored.contains(&it.0)) {
            creations += usize::from(*write == Write::Create);
            state = match write {
                Write::Create => State::Created(creations),
                Write::Update if state == State::Old => State::Updated,
                Write::Update => state,
                Write::Delete => State::Absent,
            };
        }
        state
    }
}

pub struct Comparison<'a> {
    pub action: Action,
    pub helm: Transition<'a>,
    pub ours: Transition<'a>,
    /// Of every step so far, this one last.
    pub history: &'a [Roles],
    pub unpredictable: &'a Fields,
}

impl Comparison<'_> {
    pub fn roles(&self) -> &Roles {
        self.history.last().unwrap()
    }

    pub fn differences(&self) -> Vec<Difference> {
        let observations = [self.helm.before, self.helm.after, self.ours.before, self.ours.after];
        let ids = observations.iter().flat_map(|it| it.objects.keys().chain(it.writes.iter().map(|write| &write.1)));
        let of_one = |id: &Id| {
            let aspects = [self.in_result(id), self.in_survival(id), self.in_writes(id)].concat();
            aspects.into_iter().map(|aspect| Difference { id: id.clone(), aspect }).collect::<Vec<_>>()
        };
        ids.collect::<BTreeSet<_>>().into_iter().flat_map(of_one).collect()
    }

    /// Whether we deleted or regenerated something that Helm kept. Finished hook Jobs and Pods hold nothing to lose,
    /// and the owner's deletion is meant to take things.
    pub fn is_loss(&self, Difference { id, aspect }: &Difference) -> bool {
        let is_spent_hook =
            self.ours.was(id).is_some_and(|it| it.has_finished) && self.history.iter().any(|roles| roles.is_hook(id));
        let loses_object = self.helm.keeps_uid(id) == Some(true)
            && self.ours.was(id).is_some()
            && self.ours.keeps_uid(id) != Some(true);
        let loses_value = matches!(aspect, Aspect::KeepsGeneratedValue { helm: true, .. });
        (loses_object || loses_value) && !is_spent_hook && self.action != Action::Delete
    }

    fn in_result(&self, id: &Id) -> Vec<Aspect> {
        // What neither side has touched was compared in an earlier step.
        if [self.helm, self.ours].iter().all(|side| side.was(id) == side.is(id)) {
            return Vec::new();
        }
        let (helm, ours) = match (self.helm.is(id), self.ours.is(id)) {
            (Some(helm), Some(ours)) => (&helm.content, &ours.content),
            (None, None) => return Vec::new(),
            (helm, ours) => return vec![Aspect::Exists { helm: helm.is_some(), ours: ours.is_some() }],
        };
        let field = |pointer: String| {
            let [helm, ours] = [helm, ours].map(|content| content.pointer(&pointer).cloned().unwrap_or_default());
            let is_unpredictable = self.unpredictable.contains(&(id.clone(), pointer.clone()));
            let is_excused = is_unpredictable && !helm.is_null() && !ours.is_null();
            (!is_excused).then_some(Aspect::Field { pointer, helm, ours })
        };
        differing_fields(helm, ours).into_iter().filter_map(field).collect()
    }

    fn in_survival(&self, id: &Id) -> Vec<Aspect> {
        let unequal = |helm: Option<bool>, ours: Option<bool>| helm.zip(ours).filter(|(helm, ours)| helm != ours);
        let uid = unequal(self.helm.keeps_uid(id), self.ours.keeps_uid(id));
        let values = self.unpredictable.iter().filter(|field| field.0 == *id).filter_map(|(_, pointer)| {
            let (helm, ours) = unequal(self.helm.keeps_field(id, pointer), self.ours.keeps_field(id, pointer))?;
            Some(Aspect::KeepsGeneratedValue { pointer: pointer.clone(), helm, ours })
        });
        uid.map(|(helm, ours)| Aspect::KeepsUid { helm, ours }).into_iter().chain(values).collect()
    }

    fn in_writes(&self, id: &Id) -> Vec<Aspect> {
        if self.action == Action::UnchangedApply && self.ours.after.writes.iter().any(|write| write.1 == *id) {
            return vec![Aspect::WrittenWithoutChange];
        }
        let [helm, ours] = [self.helm, self.ours].map(|side| side.after.count(Write::Create, id));
        if helm != ours {
            return vec![Aspect::Creations { helm, ours }];
        }
        if self.helm.was(id).is_some() != self.ours.was(id).is_some() {
            return Vec::new();
        }
        let ignored = self.writes_that_tell_nothing(id);
        let mut aspects = Vec::new();
        for hook in self.hooks_created_alike().into_iter().filter(|hook| *hook != id) {
            for (at_helm, at_ours) in self.helm.creations_of(hook).zip(self.ours.creations_of(hook)) {
                let (helm, ours) = (self.helm.state(id, at_helm, &ignored), self.ours.state(id, at_ours, &ignored));
                aspects.extend((helm != ours).then(|| Aspect::FoundBy { hook: hook.clone(), helm, ours }));
            }
        }
        aspects
    }

    /// Helm writes every object in every revision, changed or not. A Job with a time to live may be gone before
    /// anyone asks for that.
    fn writes_that_tell_nothing(&self, id: &Id) -> Vec<Write> {
        let is_changed = self.helm.changes_content(id) && self.ours.changes_content(id);
        let removes_itself = self.roles().hooks_named(id).any(|hook| hook.has_time_to_live);
        (!is_changed).then_some(Write::Update).into_iter().chain(removes_itself.then_some(Write::Delete)).collect()
    }

    /// Those whose creations can be paired.
    fn hooks_created_alike(&self) -> BTreeSet<&Id> {
        let hooks = self.roles().hooks.iter().map(|hook| &hook.id).filter(|id| !self.roles().ordinary.contains(id));
        hooks
            .filter(|id| self.helm.after.count(Write::Create, id) == self.ours.after.count(Write::Create, id))
            .collect()
    }
}
