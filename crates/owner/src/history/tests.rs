use tidewright_api::RevisionOutcome::{self, *};
use tidewright_api::{Course, HistoryEntry};

use super::*;

fn add(course: &mut Course, inputs: &str, outcome: RevisionOutcome, edit: impl FnOnce(&mut HistoryEntry)) {
    let revision = course.history.last().map_or(1, |last| last.revision + 1);
    let mut entry =
        HistoryEntry { revision, inputs: inputs.into(), content: Some(Default::default()), ..Default::default() };
    edit(&mut entry);
    record(course, entry, 4, "waiting");
    conclude(course, outcome, "why");
}

fn course(revisions: &[(&str, RevisionOutcome)]) -> Course {
    let mut course = Course::default();
    revisions.iter().for_each(|(inputs, outcome)| add(&mut course, inputs, *outcome, |_| {}));
    course
}

fn numbers(course: &Course) -> Vec<i64> {
    course.history.iter().map(|entry| entry.revision).collect()
}

#[test]
fn the_last_good_revision_outlasts_any_number_of_bad_ones_and_so_does_a_point_of_no_return() {
    let mut course = course(&[("a", Succeeded), ("b", Succeeded)]);
    add(&mut course, "c", Failed, |entry| entry.past_no_return = true);
    ["d", "e", "f", "g"].into_iter().for_each(|inputs| add(&mut course, inputs, Progressing, |_| {}));
    assert_eq!(numbers(&course), [2, 5, 6, 7]);
    assert_eq!((course.history[1].outcome, &*course.history[1].diagnosis), (Superseded, "waiting"));
    assert_eq!(target(&course.history, None).unwrap().revision, 2);
    assert!(automatic_target(&course.history).unwrap_err().contains("point of no return"));
}

#[test]
fn the_default_target_differs_from_the_current_revision_and_was_never_left_by_a_rollback() {
    let mut course = course(&[("a", Succeeded), ("b", Succeeded), ("c", Succeeded), ("c", Succeeded)]);
    assert_eq!(target(&course.history, None).unwrap().revision, 2);
    add(&mut course, "b", Progressing, |entry| entry.rollback_to = 2);
    assert_eq!(target(&course.history, None).unwrap().revision, 2);
    conclude(&mut course, Succeeded, "");
    assert!(target(&course.history, None).unwrap_err().contains("equals this one or was rolled back"));
    assert_eq!(target(&course.history, Some(3)).unwrap().revision, 3);
    assert_eq!(target(&course.history, Some(1)).unwrap_err(), "the history has no revision 1; it has 2, 3, 4, 5");
}

#[test]
fn nothing_goes_back_by_itself_from_a_rollback_or_from_inputs_that_were_ready() {
    assert!(automatic_target(&course(&[("a", Failed)]).history).is_err());
    assert!(automatic_target(&course(&[("a", Succeeded), ("b", Succeeded), ("b", Failed)]).history).is_err());
    let mut course = course(&[("a", Succeeded), ("b", Succeeded), ("c", Failed)]);
    start_automatic(&mut course).unwrap();
    add(&mut course, "b", Failed, |entry| entry.rollback_to = 2);
    assert_eq!(start_automatic(&mut course).unwrap_err(), "it is a rollback itself");
    assert!(rejects(&course, "c") && !rejects(&course, "d"));
    add(&mut course, "d", Progressing, |_| {});
    assert!(!rejects(&course, "c"));
}

#[test]
fn a_request_is_granted_once_and_rejects_what_is_offered_too() {
    let mut course = course(&[("a", Succeeded), ("b", Succeeded), ("c", Failed)]);
    answer(&mut course, Some("previous"), Some("d"));
    add(&mut course, "b", Succeeded, |entry| entry.rollback_to = 2);
    let held = course.clone();
    answer(&mut course, Some("previous"), Some("d"));
    assert_eq!(course, held);
    assert!(rejects(&course, "c") && rejects(&course, "d"));
    answer(&mut course, Some("2"), None);
    assert_eq!(course.rollback, held.rollback);
    answer(&mut course, Some("1,from=3"), None);
    answer(&mut course, None, None);
    assert!(course.rollback_request.as_ref().unwrap().refusal.contains("the current one is 4"));
    answer(&mut course, Some("lift"), None);
    answer(&mut course, None, None);
    assert_eq!((course.rollback, course.rollback_request), (None, None));
}

#[test]
fn a_request_reads_as_it_is_typed_and_as_it_is_written() {
    let full = Request { to: Some(3), from: Some(5), allows_data_loss: true, by: "CN=a,O=B".into(), lifts: false };
    assert_eq!(full.to_string().parse(), Ok(full));
    assert_eq!(" Previous , ".parse(), Ok(Request::default()));
    for bad in ["0", "-1", "true", "3,force", "3,from=", "99999999999999999999"] {
        assert!(bad.parse::<Request>().is_err(), "{bad}");
    }
}
