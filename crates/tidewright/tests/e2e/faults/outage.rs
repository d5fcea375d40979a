//! A source fails just as it has a new revision.

use std::sync::atomic::Ordering::SeqCst;

use fastrand::Rng;

use super::course::{Course, Outcome, Phase, revision, snapshot};
use crate::harness::manifests::*;
use crate::harness::*;
use crate::owners::Sort;
use crate::sources::support::{Server, from_url, pack_files};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    RegistryDown,
    TruncatedBlobs,
    HangingBlobs,
    WebServerDown,
    TruncatedArchive,
}

#[derive(Clone, Copy, Debug)]
pub struct Outage {
    failure: Failure,
    phase: Phase,
    kills_operator: bool,
}

impl Outage {
    pub fn random(sort: Sort, rng: &mut Rng) -> Self {
        let failures: &[_] = match sort {
            Sort::Component => &[Failure::WebServerDown, Failure::TruncatedArchive],
            _ => &[Failure::RegistryDown, Failure::TruncatedBlobs, Failure::HangingBlobs],
        };
        let phase = rng.choice([Phase::Install, Phase::Upgrade, Phase::Upgrade]).unwrap();
        Self { failure: *rng.choice(failures).unwrap(), phase, kills_operator: rng.bool() }
    }
}

impl Course {
    pub fn with_outage(&self, undisturbed: &[Outcome], outage: Outage, server: &Server) {
        self.follow(undisturbed, |phase| {
            let outage = Some(outage).filter(|outage| outage.phase == phase);
            match (self.owner.sort, outage) {
                (Sort::Component, _) if phase != Phase::Deletion => self.offer_archive(phase, outage, server),
                (_, Some(outage)) => self.offer_in_failing_registry(outage),
                (_, None) => self.start(phase),
            }
        });
    }

    /// Once `begin` has brought the outage to the operator's notice, nothing may change, and repairs must go on.
    fn endure(&self, outage: Outage, begin: impl FnOnce()) {
        let before = snapshot(&self.owner);
        begin();
        if outage.kills_operator {
            self.rig.kill_operator();
            self.rig.start_operator();
        }
        // A new process asks the registry before the history, so its repairs wait until that has timed out three times.
        let waits_for_timeouts = outage.kills_operator && outage.failure == Failure::HangingBlobs;
        if outage.phase == Phase::Upgrade && !waits_for_timeouts {
            self.owner.assert_repaired("changed", "1");
        }
        let_time_pass();
        assert_eq!(snapshot(&self.owner), before, "during the outage");
    }

    fn offer_in_failing_registry(&self, outage: Outage) {
        let state = &self.relay.state;
        self.endure(outage, || {
            state.hangs.store(outage.failure == Failure::HangingBlobs, SeqCst);
            let fault = if outage.failure == Failure::RegistryDown { &state.is_down } else { &state.truncates };
            fault.store(true, SeqCst);
            self.start(outage.phase);
            eventually("a spoiled request", || (state.spoiled.load(SeqCst) > 0).then_some(()).ok_or(String::new()));
        });
        self.relay.mend();
    }

    fn offer_archive(&self, phase: Phase, outage: Option<Outage>, server: &Server) {
        let (owner, number) = (&self.owner, if phase == Phase::Install { 1 } else { 2 });
        let archive = pack_files(&serde_json::json!({"app.yaml": owner.text(&revision(number))}));
        let (path, etag) = (owner.expand("/$NS"), format!("v{number}"));
        let follow = |url: String| {
            let spec = from_url(&url).with("/requeueInterval", "1s").with("/timeout", "10m");
            owner.component("app", spec.with("/serviceAccountName", "deployer"));
            self.rig.assign(&["Component"]);
        };
        if let Some(outage) = outage {
            self.endure(outage, || {
                let (url, complaint) = match outage.failure {
                    Failure::WebServerDown => (server.fail(&path, 503), "answered 503"),
                    _ => (server.serve(&path, &etag, archive[..archive.len() - 9].to_vec()), "is cut short"),
                };
                follow(url);
                owner.await_complaint(complaint);
            });
        }
        follow(server.serve(&path, &etag, archive));
        owner.await_status(|status| status["lastAppliedDigest"] == *etag);
    }
}
