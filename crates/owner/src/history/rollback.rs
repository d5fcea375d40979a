//! Where a rollback goes, and what it then holds back.

use tidewright_api::{Course, HandledRequest, HistoryEntry, RevisionOutcome, Rollback};

use super::entries::{entry, is_good, last_good};
use super::request::Request;

const MOST_REJECTED: usize = 8;

/// Whether a rollback holds, and these are inputs that it was made against.
pub fn rejects(course: &Course, inputs: &str) -> bool {
    course.rollback.as_ref().is_some_and(|rollback| rollback.rejected_inputs.iter().any(|rejected| rejected == inputs))
}

/// Without a number: the last good revision that differs from the current one.
pub fn target(history: &[HistoryEntry], to: Option<i64>) -> Result<&HistoryEntry, String> {
    let current = history.last().ok_or("there is no history yet; it starts with the next revision")?;
    let is_other = |entry: &&HistoryEntry| is_good(entry) && entry.inputs != current.inputs;
    let target = match to {
        Some(to) if to == current.revision => return Err(format!("revision {to} is the current one")),
        Some(to) => entry(history, to)?,
        // Asking again for one that has not finished must not go further back.
        None if current.rollback_to > 0 && current.outcome != RevisionOutcome::Succeeded => {
            entry(history, current.rollback_to)?
        }
        None => history.iter().rfind(is_other).ok_or_else(|| {
            let has_been_ready = history.iter().any(|it| it.revision != current.revision && it.outcome == RevisionOutcome::Succeeded);
            match has_been_ready {
                true => "each earlier revision that has been ready equals this one or was rolled back; name one by its number",
                false => "no earlier revision has been ready",
            }
        })?,
    };
    target
        .content
        .as_ref()
        .map(|_| target)
        .ok_or(format!("the manifests of revision {} were not stored", target.revision))
}

/// The revisions after `target` that have passed one.
pub fn points_of_no_return_since(history: &[HistoryEntry], target: i64) -> impl Iterator<Item = i64> {
    history.iter().filter(move |entry| entry.revision > target && entry.past_no_return).map(|entry| entry.revision)
}

/// For a current revision that has failed. The error says why it stays.
pub fn automatic_target(history: &[HistoryEntry]) -> Result<&HistoryEntry, String> {
    let current = history.last().ok_or("there is no history")?;
    if current.rollback_to > 0 {
        return Err("it is a rollback itself".to_owned());
    } else if let Some(good) = last_good(history).filter(|good| good.inputs == current.inputs) {
        return Err(format!("the same inputs were ready as revision {}", good.revision));
    }
    let target = target(history, None)?;
    let crossed = points_of_no_return_since(history, target.revision).next();
    crossed.map_or(Ok(target), |revision| Err(format!("revision {revision} has passed its point of no return")))
}

fn start(course: &mut Course, mut rollback: Rollback, offered: Option<&str>) {
    let Some(current) = course.history.last() else { return };
    let mut rejected = course.rollback.take().map(|earlier| earlier.rejected_inputs).unwrap_or_default();
    for inputs in [current.inputs.as_str()].into_iter().chain(offered) {
        rejected.retain(|known| known != inputs);
        rejected.push(inputs.to_owned());
    }
    // The first is what the source has offered all along.
    rejected.drain(1..1 + rejected.len().saturating_sub(MOST_REJECTED));
    (rollback.from, rollback.revision, rollback.rejected_inputs) = (current.revision, current.revision + 1, rejected);
    course.rollback = Some(Box::new(rollback));
}

pub(crate) fn start_automatic(course: &mut Course) -> Result<(), String> {
    let to = automatic_target(&course.history)?.revision;
    start(course, Rollback { to, automatic: true, ..Rollback::default() }, None);
    Ok(())
}

/// Acts on the annotation's value, once. `offered` are the inputs that the source offers now.
pub(crate) fn answer(course: &mut Course, value: Option<&str>, offered: Option<&str>) {
    let Some(value) = value.map(|value| format!("{value:.300}")).filter(|value| !value.is_empty()) else {
        course.rollback_request.take_if(|handled| handled.refusal.is_empty());
        return course.rollback_request.iter_mut().for_each(|handled| handled.value.clear());
    };
    if course.rollback_request.as_ref().is_none_or(|handled| handled.value != value) {
        let refusal = value.parse().and_then(|request| grant(course, request, offered)).err().unwrap_or_default();
        course.rollback_request = Some(Box::new(HandledRequest { value, refusal }));
    }
}

fn grant(course: &mut Course, request: Request, offered: Option<&str>) -> Result<(), String> {
    let current = course.history.last().map_or(0, |entry| entry.revision);
    if let Some(from) = request.from.filter(|from| *from != current) {
        return Err(format!("it was made for revision {from}, and the current one is {current}"));
    } else if request.lifts {
        return course.rollback.take().map(drop).ok_or("no rollback holds".to_owned());
    }
    let to = target(&course.history, request.to)?.revision;
    let rollback =
        Rollback { to, requested_by: request.by, allow_data_loss: request.allows_data_loss, ..Rollback::default() };
    // A tool that puts the annotation back must not start a revision each time.
    if course.rollback.as_ref().is_none_or(|it| (it.to, it.allow_data_loss) != (to, rollback.allow_data_loss)) {
        start(course, rollback, offered);
    }
    Ok(())
}
