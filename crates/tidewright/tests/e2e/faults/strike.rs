//! A fault between two writes of the operator.

use fastrand::Rng;

use super::course::{Course, Outcome, Phase};
use super::meeting::Guest;
use super::proxy::Spoiled;
use crate::harness::*;
use crate::ocm::support::ALL_VERBS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Kill,
    Spoil(Spoiled),
    ExpiredWatches,
    RevokedRights,
}

pub const FAULTS: [Fault; 7] = [
    Fault::Kill,
    Fault::Spoil(Spoiled::CutInTheReply),
    Fault::ExpiredWatches,
    Fault::Spoil(Spoiled::Status(500)),
    Fault::RevokedRights,
    Fault::Spoil(Spoiled::Status(429)),
    Fault::Spoil(Spoiled::CutBeforeTheServer),
];

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub phase: Phase,
    pub after_members: usize,
}

impl Moment {
    pub fn within(undisturbed: &Outcome, rng: &mut Rng) -> Self {
        Self { phase: undisturbed.phase, after_members: rng.usize(..undisturbed.members_written) }
    }
}

impl Course {
    /// `strike` finds the operator held, and has to let it go on.
    fn interrupted(&self, undisturbed: &[Outcome], moment: Moment, strike: impl Fn()) {
        self.follow(undisturbed, |phase| {
            if phase == moment.phase {
                self.rig.hold_after(moment.after_members, &|| self.start(phase));
                strike();
            } else {
                self.start(phase);
            }
        });
    }

    pub fn with_server_restart(&self, undisturbed: &[Outcome], moment: Moment, restart: &Guest) {
        self.interrupted(undisturbed, moment, || {
            restart.meet();
            self.rig.go_on();
            restart.meet();
        });
    }

    pub fn with_fault(&self, undisturbed: &[Outcome], moment: Moment, fault: Fault) {
        let rig = &self.rig;
        self.interrupted(undisturbed, moment, || match fault {
            Fault::Kill => {
                rig.kill_operator();
                rig.go_on();
                rig.start_operator();
            }
            Fault::Spoil(how) => {
                rig.proxy.state().spoil = vec![how; 1 + moment.after_members % 4 * 2];
                rig.go_on();
                rig.await_proxy("the requests to be spoiled", |state| state.spoil.is_empty());
            }
            Fault::ExpiredWatches => {
                rig.proxy.state().is_deaf = true;
                rig.go_on();
                let_time_pass();
                rig.proxy.expire_watches();
            }
            Fault::RevokedRights => {
                self.owner.grant(&["get"]);
                rig.proxy.state().forbidden = 0;
                rig.go_on();
                rig.await_proxy("a refusal", |state| state.forbidden > 0);
                self.owner.grant(&ALL_VERBS);
            }
        });
    }
}
