//! Small histories that random ones meet only now and then.

use crate::api::{Key, Kind};
use crate::governance::Rule;
use crate::history::Action::{self, Ask, Govern, Meddle, Publish, Remove};
use crate::history::Meddling::{AddFinalizer, Claim, Create, Delete, Edit, RemoveLabels};
use crate::history::Turn;
use crate::manifests::{HOME, Item};
use crate::run::play;

const COMPONENT: usize = 0;
const DEPLOYER: usize = 1;
const MAP: Key = Key::new(Kind::ConfigMap, HOME, "x");

fn wants(owner: usize, item: Item) -> Action {
    Publish { owner, items: vec![item] }
}

/// Each action has time to take full effect. Returns the trace.
#[track_caller]
fn keeps_every_promise(actions: &[Action]) -> String {
    let turn = |action: &Action| Turn { action: action.clone(), moves: 300, seed: 0 };
    let outcome = play(&actions.iter().map(turn).collect::<Vec<_>>(), None, true);
    assert_eq!(outcome.verdict, Ok(()), "{}", outcome.trace.join("\n"));
    outcome.trace.join("\n")
}

#[test]
fn rare_random_histories_keep_every_promise() {
    let histories = [
        (6800, "a dropped CRD terminates while the waves wait for its kind"),
        (22445, "a check is requested just after the member has changed"),
        (27658, "a stranger replaces a Job that is not ready, and it cannot be updated"),
        (29780, "a member that is not ready loses its label, and drift is ignored"),
        (108_436, "a Namespace that still has our mark cannot be read when it is recorded"),
        (164_437, "a member loses its label while its purge waits for a finalizer"),
        (397_187, "another deployer replaces a member, and lets go of it again"),
        (462_617, "a rival's label goes while the watch hangs"),
        (487_149, "a deployer adopts a CRD that has a Component's finalizer and has lost its label"),
        (698_351, "a rival's label goes while the watch cannot resume"),
        (729_095, "a member turns out to be dropped when the waves of deletion are laid out already"),
    ];
    for (seed, what) in histories {
        assert_eq!(play(&crate::history::random(seed), None, false).verdict, Ok(()), "{what}");
    }
}

#[test]
fn rare_histories_with_rollbacks_and_approvals_keep_every_promise() {
    let histories = [
        (7341, "a rollback that waits for approval is lifted, and the offered render is needed again"),
        (159_653, "a CRD is edited while a rollback spares it, and the next revision has its manifest"),
        (318_731, "a rollback starts while the watch hangs, and the reply to a CRD's update was lost"),
        (485_151, "a plan destroys less while it is approved, and as much as before right after"),
        (529_101, "two owners that always adopt spare the same CRD"),
    ];
    for (seed, what) in histories {
        assert_eq!(play(&crate::history::governed(seed), None, false).verdict, Ok(()), "{what}");
    }
}

#[test]
fn what_a_deployer_no_longer_holds_is_not_left_to_the_garbage_collector() {
    for meddling in [RemoveLabels, Claim] {
        let unrepaired = Item { drift: "ignore", ..Item::plain(MAP) };
        keeps_every_promise(&[
            wants(DEPLOYER, unrepaired),
            Meddle(MAP, meddling),
            Remove { owner: DEPLOYER, keep_all: false },
        ]);
    }
}

#[test]
fn a_crd_that_lost_its_label_is_let_go_without_our_finalizer() {
    let trace = keeps_every_promise(&[
        wants(COMPONENT, Item { drift: "ignore", ..Item::plain(Key::CRD) }),
        Meddle(Key::CRD, RemoveLabels),
        Remove { owner: COMPONENT, keep_all: false },
    ]);
    assert!(trace.contains("merge-patch+json: 200") && !trace.contains("DELETE"), "{trace}");
}

#[test]
fn the_finalizer_on_another_owners_crd_is_left_alone() {
    keeps_every_promise(&[wants(COMPONENT, Item::plain(Key::CRD)), Meddle(Key::CRD, Claim), Meddle(Key::CRD, Delete)]);
}

#[test]
fn an_owner_notices_when_another_owners_object_has_finished_terminating() {
    keeps_every_promise(&[
        wants(2, Item::plain(MAP)),
        Meddle(MAP, AddFinalizer),
        Remove { owner: 2, keep_all: false },
        wants(COMPONENT, Item { adoption: "always", ..Item::plain(MAP) }),
    ]);
}

#[test]
fn a_deployer_is_not_settled_while_a_strangers_object_has_a_members_place() {
    keeps_every_promise(&[wants(DEPLOYER, Item { adoption: "never", ..Item::plain(MAP) }), Meddle(MAP, Create)]);
}

#[test]
fn what_drifted_while_a_rollback_spared_it_is_repaired_when_the_rollback_ends() {
    for owner in [COMPONENT, DEPLOYER] {
        let newer = wants(owner, Item { value: 1, ..Item::plain(Key::CRD) });
        for end in [Ask(owner, "lift"), newer.clone()] {
            let trace = keeps_every_promise(&[
                Govern(owner, Rule { approval: Default::default(), goes_back_by_itself: false }),
                wants(owner, Item::plain(Key::CRD)),
                newer.clone(),
                Ask(owner, "previous"),
                Meddle(Key::CRD, Edit("stranger")),
                end,
            ]);
            assert!(trace.contains("for rollback-to-1"), "{trace}");
        }
    }
}

/// Shrinking comes to such histories, and must not take them for the failure that it follows.
#[test]
fn an_owner_without_a_history_answers_a_request_to_go_back() {
    keeps_every_promise(&[wants(COMPONENT, Item::plain(MAP)), Ask(COMPONENT, "1")]);
}
