//! A course in the words of a status.

use tidewright_api::{Course, PendingPlan};
use tidewright_cluster::preview::Verb;
use tidewright_engine::some_of;

use super::entries::entry;

/// `owner` is how a command names it.
pub fn describe_rollback(course: &Course, owner: &str) -> Option<String> {
    let rollback = course.rollback.as_ref()?;
    let left = entry(&course.history, rollback.from).ok().filter(|left| !left.diagnosis.is_empty());
    let cause = left.map(|left| format!(" ({})", left.diagnosis)).unwrap_or_default();
    let how = if rollback.automatic { " automatically" } else { "" };
    Some(format!(
        "revision {} goes back{how} from {}{cause} to {}; that holds until the source, the spec or a Secret changes, \
         or until `tidewright rollback {owner} --lift`",
        rollback.revision, rollback.from, rollback.to,
    ))
}

pub fn describe_pending(PendingPlan { id, revision, summary, destroys, .. }: &PendingPlan, owner: &str) -> String {
    let count = |verb: &Verb| {
        let to = if *verb == Verb::Blocked { "" } else { "to " };
        Some(format!("{} {to}{}", summary.get(verb.word())?, verb.word()))
    };
    let counts = Vec::from_iter(Verb::ALL.iter().filter_map(count)).join(", ");
    let destroys =
        if destroys.is_empty() { String::new() } else { format!("; it destroys {}", some_of(destroys, ", ")) };
    format!(
        "revision {revision} waits for approval: {counts}{destroys}; see `tidewright diff {owner}`, and then run \
         `tidewright approve {owner} --plan {id}`"
    )
}
