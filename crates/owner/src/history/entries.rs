//! Adding revisions, and dropping old ones.

use std::sync::Arc;

use tidewright_api::{Course, HistoryEntry, RevisionOutcome};
use tidewright_notation::text::visible;

/// Fifty entries have to fit beside the largest inventory that a status holds.
const LONGEST_DIAGNOSIS: usize = 700;
const LONGEST_NAME: usize = 160;

fn shortened(text: &str, bytes: usize) -> String {
    let text = visible(text);
    if text.len() <= bytes { text.into_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

pub fn entry(history: &[HistoryEntry], number: i64) -> Result<&HistoryEntry, String> {
    history.iter().find(|entry| entry.revision == number).ok_or_else(|| {
        let kept = Vec::from_iter(history.iter().map(|entry| entry.revision.to_string())).join(", ");
        format!("the history has no revision {number}; it has {}", if kept.is_empty() { "none" } else { &kept })
    })
}

pub(super) fn is_good(entry: &HistoryEntry) -> bool {
    entry.outcome == RevisionOutcome::Succeeded && !entry.rejected
}

pub fn last_good(history: &[HistoryEntry]) -> Option<&HistoryEntry> {
    history.iter().rfind(|entry| is_good(entry))
}

/// Gives the current revision its outcome, unless it has been ready before.
pub(crate) fn conclude(course: &mut Course, outcome: RevisionOutcome, diagnosis: &str) {
    let is_news = |last: &HistoryEntry| last.outcome != RevisionOutcome::Succeeded && last.outcome != outcome;
    if course.history.last().is_some_and(is_news)
        && let Some(last) = Arc::make_mut(&mut course.history).last_mut()
    {
        (last.outcome, last.diagnosis) = (outcome, shortened(diagnosis, LONGEST_DIAGNOSIS));
    }
}

/// Makes `new` the current revision. `last_wait` is what the one before was waiting for.
pub(crate) fn record(course: &mut Course, mut new: HistoryEntry, limit: usize, last_wait: &str) {
    for name in
        [&mut new.started_by, &mut new.source_revision, &mut new.source_digest, &mut new.chart, &mut new.approved_by]
    {
        *name = shortened(name, LONGEST_NAME);
    }
    let history = Arc::make_mut(&mut course.history);
    history.retain(|entry| entry.revision <= new.revision);
    if let Some(same) = history.last_mut().filter(|last| last.revision == new.revision) {
        if same.objects != new.objects {
            (same.objects, same.content) = (new.objects, new.content);
        }
        same.inputs = new.inputs;
        if !new.approved_by.is_empty() {
            same.approved_by = new.approved_by;
        }
        return;
    }
    if new.started_by.is_empty() {
        cause(history.last(), &new).clone_into(&mut new.started_by);
    }
    if let Some(left) =
        history.last().map(|last| last.inputs.clone()).filter(|it| new.rollback_to > 0 && *it != new.inputs)
    {
        history.iter_mut().for_each(|entry| entry.rejected |= entry.inputs == left);
    }
    if history.last().is_some_and(|last| last.outcome == RevisionOutcome::Progressing) {
        conclude(course, RevisionOutcome::Superseded, last_wait);
    }
    course.rollback.take_if(|_| new.rollback_to == 0);
    course.rollback_request.take_if(|request| request.value.is_empty());
    let history = Arc::make_mut(&mut course.history);
    history.push(new);
    trim(history, limit);
}

fn cause(previous: Option<&HistoryEntry>, new: &HistoryEntry) -> &'static str {
    match previous {
        None if new.revision == 1 => "creation",
        None => "unknown",
        Some(previous) if previous.rollback_to > 0 => "end of the rollback",
        Some(previous) if previous.generation != new.generation => "spec change",
        Some(previous)
            if (&previous.source_digest, &previous.source_revision) != (&new.source_digest, &new.source_revision) =>
        {
            "source change"
        }
        Some(_) => "Secret or annotation change",
    }
}

/// The current revision stays, with the one that it goes back to, and the last good one.
fn trim(history: &mut Vec<HistoryEntry>, limit: usize) {
    let pinned =
        [history.last().map(|it| it.rollback_to), last_good(history).filter(|_| limit > 0).map(|it| it.revision)];
    while history.len() > limit.max(1)
        && let Some(at) = history[..history.len() - 1].iter().position(|entry| !pinned.contains(&Some(entry.revision)))
    {
        // Going back from a later revision to an earlier one would still cross it.
        let dropped = history.remove(at);
        history[at].past_no_return |= dropped.past_no_return && at > 0;
    }
}
