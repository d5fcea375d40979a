//! The real driver, planner, executor and watches against an in-memory API server, through random histories.
//!
//! `SIMULATION_HISTORIES` sets how many are played, and `SIMULATION_SEED` the seed of the first.

mod api;
mod blobs;
mod cases;
mod checker;
mod conformance;
mod ending;
mod governance;
mod guards;
mod history;
mod input;
mod limits;
mod manifests;
mod network;
mod owner;
mod run;
mod world;

use std::sync::atomic::{AtomicU64, Ordering};

use checker::Offence;
use guards::Guard;
use history::{Action, Turn};
use run::play;

/// A history spends much of its time on small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn seeds() -> std::ops::Range<u64> {
    let first = setting("SIMULATION_SEED", 0);
    first..first + setting("SIMULATION_HISTORIES", 1000)
}

fn shrunk(history: Vec<Turn>, without: Option<Guard>, offence: Offence) -> Vec<Turn> {
    history::shrink(history, |smaller| {
        play(smaller, without, false).verdict.is_err_and(|found| found.offence == offence)
    })
}

fn fail(seed: u64, history: Vec<Turn>, offence: Offence) -> ! {
    let history = shrunk(history, None, offence);
    let outcome = play(&history, None, true);
    let trace = outcome.trace[..outcome.trace.len().min(200)].join("\n");
    let turns = history.len();
    panic!("SIMULATION_SEED={seed} fails. Shrunk to {turns} turns, it goes like this:\n{trace}\n{:?}", outcome.verdict);
}

#[test]
fn no_random_history_breaks_a_promise() {
    let (seeds, totals) = (seeds(), parking_lot::Mutex::new([0; 6]));
    let (next, failure) = (AtomicU64::new(seeds.start), parking_lot::Mutex::new(None));
    let work = || {
        while let Some(seed) =
            Some(next.fetch_add(1, Ordering::Relaxed)).filter(|seed| seeds.contains(seed) && failure.lock().is_none())
        {
            let run::Outcome { verdict, counts, .. } = play(&history::of(seed), None, false);
            if let Err(violation) = verdict {
                *failure.lock() = Some((seed, violation.offence));
            }
            let counts =
                [counts.requests, counts.writes, counts.faults, counts.crashes, counts.rollbacks, counts.plans];
            totals.lock().iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().map_or(1, usize::from)).for_each(|_| drop(scope.spawn(work)))
    });
    if let Some((seed, offence)) = failure.into_inner() {
        fail(seed, history::of(seed), offence);
    }
    let [requests, writes, faults, crashes, rollbacks, plans] = totals.into_inner();
    println!("seeds {seeds:?}: {requests} requests, {writes} writes, {faults} spoiled requests, {crashes} crashes");
    println!("{rollbacks} rollbacks, and {plans} plans that waited for approval");
}

/// Returns the number of crashes.
fn crash_after_each_write(seed: u64) -> u64 {
    let mut crashes = 0;
    // One owner and no stranger, with time to finish each revision, so that only one end is right.
    let mut calm = history::random(seed);
    let Action::Publish { owner: first, .. } = calm[0].action else { unreachable!("a history starts with a revision") };
    calm.retain(
        |turn| matches!(turn.action, Action::Publish { owner, .. } | Action::Remove { owner, .. } if owner == first),
    );
    for turn in &mut calm {
        turn.moves = 2000;
        // How far a revision gets that can never be ready depends on whether its kinds were known at the time.
        if let Action::Publish { items, .. } = &mut turn.action
            && items.iter().any(|item| item.key.kind == api::Kind::Widget)
            && items.iter().all(|item| item.key != api::Key::CRD)
        {
            items.push(manifests::Item::plain(api::Key::CRD));
        }
    }
    // It ends with a rollback, to be crashed at each of its writes too.
    let rule = governance::Rule { approval: Default::default(), goes_back_by_itself: false };
    calm.insert(0, Turn { action: Action::Govern(first, rule), moves: 0, seed });
    calm.push(Turn { action: Action::Ask(first, "previous"), moves: 2000, seed });
    let undisturbed = play(&calm, None, false);
    for writes in 1..=undisturbed.writes as u32 {
        let crash = Turn { action: Action::CrashAfter { writes, times: 1 }, moves: 0, seed };
        let history = [&[crash], &calm[..]].concat();
        let outcome = play(&history, None, false);
        if let Err(violation) = outcome.verdict {
            fail(seed, history, violation.offence);
        }
        let trace = || play(&history, None, true).trace.join("\n");
        assert_eq!(
            outcome.converged,
            undisturbed.converged,
            "SIMULATION_SEED={seed}, crash after write {writes}:\n{}",
            trace()
        );
        crashes += outcome.counts.crashes;
    }
    crashes
}

#[test]
fn a_crash_after_any_write_ends_in_the_same_objects() {
    let crashes: u64 = seeds().step_by(100).map(crash_after_each_write).sum();
    println!("{crashes} crashes, each after another write");
    assert!(crashes > 0);
}

#[test]
fn after_a_crash_a_deployer_does_not_wait_for_its_own_orphan() {
    assert!(crash_after_each_write(506_900) > 0);
}

#[test]
fn a_seed_goes_the_same_way_each_time() {
    for seed in 0..20 {
        let [first, second] = [(); 2].map(|()| play(&history::of(seed), None, true).trace);
        assert!(first.len() > 10);
        assert_eq!(first, second, "seed {seed}");
    }
}

/// Finds a history that is clean with the guard and commits `offence` without it.
fn caught_without(guard: Guard, offence: Offence) -> Vec<Turn> {
    let history = if matches!(guard, Guard::Hold | Guard::Approval) { history::governed } else { history::random };
    let is_caught =
        |seed: &u64| play(&history(*seed), Some(guard), false).verdict.is_err_and(|found| found.offence == offence);
    let seed = (0..10_000).find(is_caught).unwrap_or_else(|| panic!("nothing notices that {guard:?} is gone"));
    println!("without {guard:?}, seed {seed} is the first to show {offence:?}");
    assert_eq!(play(&history(seed), None, false).verdict, Ok(()));
    history(seed)
}

#[test]
fn without_its_hold_a_rejected_revision_is_caught_returning() {
    caught_without(Guard::Hold, Offence::RejectedReturned);
}

#[test]
fn with_forged_approvals_an_unapproved_write_is_caught() {
    caught_without(Guard::Approval, Offence::Unapproved);
}

#[test]
fn without_preconditions_a_deletion_is_caught_hitting_a_foreign_object() {
    caught_without(Guard::DeletePreconditions, Offence::DeletedForeign);
}

#[test]
fn without_preconditions_an_update_is_caught_hitting_a_foreign_object() {
    caught_without(Guard::UpdatePreconditions, Offence::OverwroteForeign);
}

#[test]
fn without_its_condition_a_creation_is_caught_hitting_a_foreign_object() {
    caught_without(Guard::CreateOnly, Offence::OverwroteForeign);
}

#[test]
fn without_a_census_a_container_is_caught_taking_its_contents_along() {
    caught_without(Guard::InstanceCensus, Offence::DeletedContents);
    caught_without(Guard::NamespaceCensus, Offence::DeletedContents);
}

#[test]
fn without_readiness_a_wave_is_caught_starting_early() {
    caught_without(Guard::Readiness, Offence::JumpedWave);
}

#[test]
fn without_its_blob_a_head_is_caught_pointing_at_nothing() {
    caught_without(Guard::BlobFirst, Offence::LostBlob);
}

#[test]
fn without_a_record_a_creation_is_caught_and_its_history_shrinks_to_one_object() {
    let history = caught_without(Guard::RecordFirst, Offence::Unrecorded);
    let history = shrunk(history, Some(Guard::RecordFirst), Offence::Unrecorded);
    assert!(
        matches!(&history[..], [Turn { action: Action::Publish { items, .. }, .. }] if items.len() == 1),
        "{history:#?}"
    );
}
