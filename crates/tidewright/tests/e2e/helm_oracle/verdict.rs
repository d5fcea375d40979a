//! Takes a course on each side, and judges ours by Helm's.

use std::collections::BTreeMap;

use super::course::{Action, Step};
use super::difference::{Comparison, Transition};
use super::observation::{Observation, Outcome};
use super::roles::Roles;
use super::side::Side;
use super::tolerated::{Rule, passes_where_helm_fails};
use super::unpredictable::{Fields, unpredictable_fields};

/// What Helm did.
pub struct Oracle {
    actions: Vec<Action>,
    observations: Vec<Observation>,
    roles: Vec<Roles>,
    unpredictable: Fields,
}

#[derive(Default)]
pub struct Verdict {
    /// One text for each step that differs in a way that is not tolerated.
    pub faults: Vec<String>,
    /// How many differences each rule covered.
    pub tolerated: BTreeMap<&'static str, usize>,
}

fn intended(action: Action) -> Outcome {
    if action.is_meant_to_fail() { Outcome::Failed } else { Outcome::Succeeded }
}

/// Stops after the first step that does not end as intended.
pub fn follow(side: &mut Side, steps: &[Step], mut after_each: impl FnMut(&Side, &Step)) -> Vec<Observation> {
    let mut observations = Vec::new();
    for step in steps {
        observations.push(side.take(step));
        after_each(side, step);
        if observations.last().unwrap().outcome != intended(step.action) {
            break;
        }
    }
    observations
}

impl Oracle {
    pub fn consult(mut helm: Side, steps: &[Step]) -> Self {
        let (mut roles, mut unpredictable) = (Vec::<Roles>::new(), Fields::new());
        let observations = follow(&mut helm, steps, |helm, step| {
            roles.push(Roles::read(&helm.user, step).or_else(|| roles.last().cloned()).unwrap_or_default());
            // The later versions add only the hook that fails.
            if matches!(step.action, Action::Install | Action::Upgrade) {
                unpredictable.extend(unpredictable_fields(&helm.user, step));
            }
        });
        Self { actions: steps.iter().map(|step| step.action).collect(), observations, roles, unpredictable }
    }

    pub fn judge(&self, ours: &[Observation], rules: &[Rule]) -> Verdict {
        let (mut verdict, nothing) = (Verdict::default(), Observation::default());
        for index in 0..ours.len().min(self.observations.len()) {
            let [helm, ours] = [&self.observations[..], ours]
                .map(|all| Transition { before: all[..index].last().unwrap_or(&nothing), after: &all[index] });
            let (action, history) = (self.actions[index], &self.roles[..=index]);
            verdict.add(&Comparison { action, helm, ours, history, unpredictable: &self.unpredictable }, rules);
        }
        verdict
    }
}

impl Verdict {
    fn add(&mut self, step: &Comparison, rules: &[Rule]) {
        let (helm, ours) = (step.helm.after, step.ours.after);
        let ends_as_intended = [helm, ours].iter().all(|side| side.outcome == intended(step.action));
        let mut lines = Vec::new();
        if !ends_as_intended {
            match passes_where_helm_fails(step) {
                Some(name) => *self.tolerated.entry(name).or_default() += 1,
                None => lines.extend(
                    [("Helm", helm), ("ours", ours)]
                        .map(|(name, side)| format!("{name} {:?}: {}", side.outcome, side.said.trim())),
                ),
            }
        }
        for difference in step.differences() {
            if step.is_loss(&difference) {
                lines.push(format!("LOST {difference}"));
            } else if ends_as_intended {
                match rules.iter().find(|rule| (rule.covers)(step, &difference)) {
                    Some(rule) => *self.tolerated.entry(rule.name).or_default() += 1,
                    None => lines.push(difference.to_string()),
                }
            }
        }
        if !lines.is_empty() {
            let traces = format!("Helm wrote: {}\n  we wrote: {}", helm.trace(), ours.trace());
            self.faults.push(format!("{:?}:\n  {}\n  {traces}", step.action, lines.join("\n  ")));
        }
    }
}
