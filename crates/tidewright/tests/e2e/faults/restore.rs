//! etcd goes back to a snapshot under a running operator.

use fastrand::Rng;
use serde_json::{Value, json};

use super::course::{Course, Outcome, Phase, revision, uids};
use super::meeting::Guest;

#[derive(Clone, Copy, Debug)]
pub struct Restore {
    /// How far the upgrade is in the snapshot. Absent if it has not been asked for.
    saved_after_members: Option<usize>,
    /// Whether the restore undoes the owner's deletion too.
    revives_owner: bool,
}

impl Restore {
    pub fn random(upgrade: &Outcome, rng: &mut Rng) -> Self {
        // One member less, for the Deployment that is left out.
        let members = rng.usize(..upgrade.members_written - 1);
        Self { saved_after_members: (rng.u8(..3) > 0).then_some(members), revives_owner: rng.bool() }
    }
}

/// The simulated node does not notice a restore, and would leave new Pods pending.
fn revision_without_pods(number: u32) -> Vec<Value> {
    revision(number).into_iter().filter(|manifest| manifest["kind"] != "Deployment").collect()
}

impl Course {
    /// It meets the other runs for the snapshot, and again for the restore.
    pub fn with_restore(mut self, undisturbed: &[Outcome], restore: Restore, etcd: &Guest) {
        self.manifests = revision_without_pods;
        let finish = |phase| {
            let expected = &undisturbed.iter().find(|outcome| outcome.phase == phase).unwrap().objects;
            let expected = Vec::from_iter(expected.iter().filter(|line| !line.starts_with("Deployment")).cloned());
            assert_eq!(self.finish(phase).objects, expected, "after the {phase:?}");
        };
        self.start(Phase::Install);
        finish(Phase::Install);
        if let Some(members) = restore.saved_after_members {
            self.rig.hold_after(members, &|| self.start(Phase::Upgrade));
        }
        let saved = uids(&self.owner);
        etcd.meet();
        self.owner.put_secret("after-the-snapshot", json!({}));
        match restore.saved_after_members {
            Some(_) => self.rig.go_on(),
            None => self.start(Phase::Upgrade),
        }
        finish(Phase::Upgrade);
        if restore.revives_owner {
            self.start(Phase::Deletion);
            finish(Phase::Deletion);
        }
        etcd.meet();

        assert!(!self.owner.exists("Secret", "after-the-snapshot"), "etcd has not gone back");
        self.uids.replace(saved);
        // A Blueprint has gone back with etcd. A registry has not, and its deployer must catch up unasked.
        if restore.saved_after_members.is_none() && self.owner.exists("Blueprint", "app") {
            self.start(Phase::Upgrade);
        }
        finish(Phase::Upgrade);
        self.owner.assert_repaired("changed", "2");
        self.start(Phase::Deletion);
        finish(Phase::Deletion);
    }
}
