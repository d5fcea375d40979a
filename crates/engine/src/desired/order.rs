//! Puts members in the order of their application, and checks that this order can work.

use std::collections::HashMap;
use std::sync::Arc;

use super::member::WaveStage;
use super::{InputError, Member};
use crate::{ManagedType, ObjectKey};

pub(super) fn arrange(members: Vec<Member>) -> Result<Vec<Arc<Member>>, InputError> {
    let mut members = without_copies(members)?;
    lead_hooks(&mut members);
    fit_into_containers(&mut members)?;
    members.sort_by_key(|member| member.apply_order);
    members.chunk_by_mut(|a, b| a.apply_order == b.apply_order).for_each(run_one_by_one);
    members.sort_by_key(|member| (member.apply_order, member.stage, member.key.apply_rank()));
    take_turns(&mut members);
    Ok(members.into_iter().map(Arc::new).collect())
}

/// Leaves one ordinary member of each identity. Only a chart may repeat one, and only as far as Helm can install that.
fn without_copies(members: Vec<Member>) -> Result<Vec<Member>, InputError> {
    let (mut kept, mut places) = (Vec::<Member>::with_capacity(members.len()), HashMap::new());
    for member in members {
        let at =
            if member.hook.is_some() { kept.len() } else { *places.entry(member.key.clone()).or_insert(kept.len()) };
        let Some(first) = kept.get_mut(at) else {
            kept.push(member);
            continue;
        };
        if first.is_in_crds_folder() || member.is_in_crds_folder() {
            // The one that Helm writes last: `crds/` of the chart, those of its subcharts, then templates.
            let lateness = |it: &Member| (!it.is_in_crds_folder(), it.origin.contains("/charts/"));
            if lateness(&member) >= lateness(first) {
                *first = member;
            }
        } else if member.folder.is_none() || member.body() != first.body() {
            return Err(member.error(format!("duplicate of the object at {}", first.origin)));
        }
    }
    Ok(kept)
}

/// `crds/` and Namespaces get a wave before the first hook, unless their manifest gives them one.
fn lead_hooks(members: &mut [Member]) {
    let first = members.iter().filter(|member| member.hook.is_some()).map(|member| member.apply_order).min();
    let Some(first) = first.filter(|first| *first < 0) else { return };
    for member in members.iter_mut().filter(|member| !member.chose_its_wave) {
        if member.is_in_crds_folder() || member.key.is_namespace() {
            member.apply_order = first.saturating_sub(1);
        }
    }
}

/// A chart's author cannot order a hook against an ordinary object, so there the container moves up. Elsewhere it is
/// a mistake.
fn fit_into_containers(members: &mut [Member]) -> Result<(), InputError> {
    let mut first_turns = HashMap::<ObjectKey, usize>::new();
    for (at, container) in members.iter().enumerate().filter(|(_, member)| member.key.is_container()) {
        let first = first_turns.entry(container.key.clone()).or_insert(at);
        if container.apply_order < members[*first].apply_order {
            *first = at;
        }
    }
    let mut providers: Vec<_> = first_turns.values().copied().filter(|at| members[*at].key.defines_types()).collect();
    providers.sort_unstable();
    for at in 0..members.len() {
        let Member { key, version, apply_order, .. } = &members[at];
        let namespace = key.namespace.as_ref().and_then(|name| first_turns.get(&ObjectKey::of_namespace(name)));
        let provides = |other: &&usize| ManagedType::covers(&members[**other].managed_types, key, version);
        let containers: Vec<_> = namespace.into_iter().chain(providers.iter().filter(provides)).copied().collect();
        let (needed_by, is_hook) = (*apply_order, members[at].hook.is_some());
        for other in containers {
            let container = &mut members[other];
            let may_move = is_hook || container.hook.is_some();
            // An APIService is not ready before its server, which is an ordinary member.
            if may_move && !container.key.is_api_service() {
                container.apply_order = container.apply_order.min(needed_by);
            }
            check_fits_in(&members[at], &members[other], !may_move)?;
        }
    }
    Ok(())
}

fn check_fits_in(member: &Member, container: &Member, checks_apply_order: bool) -> Result<(), InputError> {
    let (key, apply, delete) = (&container.key, container.apply_order, container.delete_order);
    if checks_apply_order && member.apply_order < apply {
        Err(member
            .error(format!("apply order {} is lower than the {apply} of {key}, which it needs", member.apply_order)))
    } else if member.delete_order > delete {
        Err(member.error(format!(
            "delete order {} is higher than the {delete} of {key}, which it needs",
            member.delete_order
        )))
    } else {
        Ok(())
    }
}

/// Jobs and Pods of one weight run in Helm's order: by name, and a Pod before a Job. The other hooks of that weight go
/// first whatever their names, since charts written for component-operator rely on that.
fn run_one_by_one(wave: &mut [Member]) {
    if wave.iter().all(|member| member.hook.is_some() || member.key.is_container()) {
        let mut runs: Vec<_> = wave.iter_mut().filter(|member| member.key.runs_to_completion()).collect();
        runs.sort_by(|a, b| (&a.key.name, &a.key.group).cmp(&(&b.key.name, &b.key.group)));
        runs.into_iter().enumerate().for_each(|(place, run)| run.stage = WaveStage::Run(place));
    }
}

/// Members of one identity write the object in turn. Its entry tells by its digest whose turn it is.
fn take_turns(members: &mut [Member]) {
    if members.iter().all(|member| member.hook.is_none()) {
        return;
    }
    let mut by_key = HashMap::<ObjectKey, Vec<&mut Member>>::new();
    members.iter_mut().for_each(|member| by_key.entry(member.key.clone()).or_default().push(member));
    for turns in by_key.into_values().filter(|turns| turns.len() > 1) {
        // Were an unchanged ordinary member to keep its digest, the hooks before it would seem to have run.
        let revision = turns.iter().find_map(|turn| Some(format!("@{}", turn.digest.split_once('@')?.1)));
        let last = turns.len() - 1;
        for (place, turn) in turns.into_iter().enumerate() {
            let revision = revision.as_deref().filter(|_| turn.hook.is_none()).unwrap_or_default();
            let place = if place == last { String::new() } else { format!("@{place}") };
            (turn.digest, turn.takes_turns) = (format!("{}{revision}{place}", turn.digest).into(), true);
        }
    }
}
