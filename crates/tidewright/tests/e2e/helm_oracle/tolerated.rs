//! The deliberate differences. Each name is a row of the table in `docs/rendering.md`.

use std::collections::BTreeSet;

use super::course::Action;
use super::difference::{Aspect, Comparison, Difference, State};
use super::identity::Id;
use super::observation::{Outcome, Write};
use super::roles::Hook;

pub struct Rule {
    pub name: &'static str,
    pub covers: fn(&Comparison, &Difference) -> bool,
}

pub const RULES: &[Rule] = &[
    Rule { name: "crds-upgraded", covers: crds_upgraded },
    Rule { name: "crds-deleted", covers: crds_deleted },
    Rule { name: "hooks-deleted", covers: hooks_deleted },
    Rule { name: "finished-hooks-pruned", covers: finished_hooks_pruned },
    Rule { name: "pruned-last", covers: pruned_last },
    Rule { name: "equal-weights", covers: equal_weights },
    Rule { name: "cleanup-after-failure", covers: cleanup_after_failure },
    Rule { name: "kept-hook-updated", covers: kept_hook_updated },
    Rule { name: "member-becomes-hook", covers: member_becomes_hook },
];

const SPENT_HOOK_REPLACED: &str = "spent-hook-replaced";

#[test]
fn the_manual_names_exactly_these_rules() {
    let manual = std::fs::read_to_string(crate::harness::workspace().join("docs/rendering.md")).unwrap();
    let section = manual.split_once("### Differences from Helm").unwrap().1.split("\n#").next().unwrap();
    let listed = section.lines().filter_map(|row| Some(row.strip_suffix("` |")?.rsplit_once('`')?.1));
    let known = RULES.iter().map(|rule| rule.name).chain([SPENT_HOOK_REPLACED]);
    assert_eq!(BTreeSet::from_iter(listed), BTreeSet::from_iter(known));
}

/// The name of the difference that lets us succeed where Helm failed. The two have nothing in common after that.
pub fn passes_where_helm_fails(step: &Comparison) -> Option<&'static str> {
    let stumbles_over_leftover = step.roles().hooks.iter().any(|hook| {
        let is_left = hook.id.is_job_or_pod() && step.helm.was(&hook.id).is_some();
        let is_replaced = step.ours.after.count(Write::Create, &hook.id) > 0;
        hook.has_failed && is_left && !hook.has_policy("before-hook-creation") && is_replaced
    });
    (stumbles_over_leftover && step.ours.after.outcome == Outcome::Succeeded).then_some(SPENT_HOOK_REPLACED)
}

fn is_hook_that(step: &Comparison, id: &Id, holds: impl Fn(&Hook) -> bool) -> bool {
    step.roles().hooks_named(id).any(holds)
}

/// As the newest revision that has it as a hook had it.
fn last_as_hook<'a>(step: &'a Comparison, id: &'a Id) -> Option<&'a Hook> {
    step.history.iter().rev().find_map(|roles| roles.hooks_named(id).next())
}

fn crds_upgraded(step: &Comparison, Difference { id, aspect }: &Difference) -> bool {
    let Some(wanted) = step.roles().crds.get(id).filter(|_| step.action != Action::Install) else { return false };
    match aspect {
        Aspect::Exists { helm: false, .. } | Aspect::Creations { helm: 0, ours: 1 } => true,
        Aspect::Field { pointer, ours, .. } => wanted.pointer(pointer) == Some(ours),
        _ => false,
    }
}

fn crds_deleted(step: &Comparison, Difference { id, aspect }: &Difference) -> bool {
    let manifest = step.history.iter().rev().find_map(|roles| roles.crds.get(id));
    step.action == Action::Delete
        && matches!(aspect, Aspect::Exists { ours: false, .. })
        && manifest.is_some_and(|it| it["metadata"]["annotations"]["helm.sh/resource-policy"] != "keep")
}

fn hooks_deleted(step: &Comparison, Difference { id, aspect }: &Difference) -> bool {
    let is_gone = match aspect {
        Aspect::Exists { ours, .. } => !ours,
        // These go with the ordinary members. All others have to wait for the post-delete hooks, which may need them.
        Aspect::FoundBy { hook, ours: State::Absent, .. } => {
            let goes_early = id.is_job_or_pod() || step.ours.was(&id.definition()).is_some();
            goes_early && is_hook_that(step, hook, |hook| hook.runs_at("post-delete"))
        }
        _ => false,
    };
    step.action == Action::Delete && is_gone && last_as_hook(step, id).is_some_and(|hook| !hook.is_marked_keep)
}

fn finished_hooks_pruned(step: &Comparison, Difference { id, aspect }: &Difference) -> bool {
    matches!(aspect, Aspect::Exists { ours: false, .. })
        && step.ours.was(id).is_some_and(|it| it.has_finished)
        && !step.roles().is_hook(id)
        && last_as_hook(step, id).is_some_and(|hook| !hook.is_marked_keep)
}

fn pruned_last(step: &Comparison, Difference { id, aspect }: &Difference) -> bool {
    let Aspect::FoundBy { hook, helm: State::Absent, ours: State::Old } = aspect else { return false };
    is_dropped_member(step, id) && is_hook_that(step, hook, |hook| hook.runs_at("post-upgrade"))
}

fn is_dropped_member(step: &Comparison, id: &Id) -> bool {
    step.history.iter().any(|roles| roles.ordinary.contains(id)) && !step.roles().ordinary.contains(id)
}

/// Jobs and Pods keep Helm's order among themselves, and find at least what they find with Helm.
fn equal_weights(step: &Comparison, Difference { id, aspect }: &Difference) -> bool {
    let are_peers =
        |one: &Hook, other: &Hook| one.weight == other.weight && one.events.iter().any(|it| other.runs_at(it));
    let is_peer_of = |other: &Hook| is_hook_that(step, id, |hook| are_peers(hook, other));
    match aspect {
        Aspect::FoundBy { hook, ours, .. } => {
            let is_in_time = matches!(ours, State::Created(_) | State::Updated) && !id.is_job_or_pod();
            is_hook_that(step, hook, is_peer_of) && (is_in_time || !hook.is_job_or_pod())
        }
        // Helm stopped at the failure, before it came to this one.
        _ => {
            let is_cut_off = |failed: &Hook| failed.has_failed && failed.id.name <= id.name && is_peer_of(failed);
            step.action.is_meant_to_fail() && !id.is_job_or_pod() && step.roles().hooks.iter().any(is_cut_off)
        }
    }
}

fn cleanup_after_failure(step: &Comparison, Difference { id, aspect }: &Difference) -> bool {
    let was_left = step.action == Action::MendedUpgrade && step.ours.was(id).is_some() && step.helm.was(id).is_none();
    is_hook_that(step, id, |hook| hook.has_policy("hook-succeeded"))
        && match aspect {
            Aspect::Exists { helm: false, .. } => step.action.is_meant_to_fail(),
            // It is updated in place, as with Helm if it were there.
            Aspect::Creations { helm, ours } => was_left && !id.is_job_or_pod() && *helm == ours + 1,
            _ => false,
        }
}

fn kept_hook_updated(step: &Comparison, Difference { id, aspect }: &Difference) -> bool {
    !id.is_job_or_pod() && is_hook_that(step, id, |hook| hook.is_marked_keep) && is_spared_recreation(step, id, aspect)
}

fn is_spared_recreation(step: &Comparison, id: &Id, aspect: &Aspect) -> bool {
    match aspect {
        Aspect::KeepsUid { ours: true, .. } => true,
        Aspect::Creations { helm, ours } => ours < helm && step.ours.was(id).is_some() || (1..*helm).contains(ours),
        _ => false,
    }
}

fn member_becomes_hook(step: &Comparison, Difference { id, aspect }: &Difference) -> bool {
    let is_pruned_by_helm = matches!(
        aspect,
        Aspect::Exists { helm: false, .. } | Aspect::FoundBy { helm: State::Absent, ours: State::Created(_), .. }
    );
    is_dropped_member(step, id)
        && step.roles().is_hook(id)
        && step.ours.was(id).is_some()
        && (is_pruned_by_helm || is_spared_recreation(step, id, aspect))
}
