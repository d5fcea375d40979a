//! Takes a revision into the inventory, or refuses it whole.

use std::collections::HashSet;
use std::sync::Arc;

use super::planner::{Holder, Planner, Progress, Verdict};
use crate::AdoptionPolicy::{Always, IfUnowned, Never};
use crate::{Blocker, Desired, Entry, MOST_OBJECTS, Member, Next, Seen, Stage, Trouble, Wait};

impl Planner<'_> {
    pub(super) fn refuse_if_emptied(&self, desired: &Desired) -> Progress {
        if desired.members.is_empty() && !self.settings.allow_empty {
            let deployed = self.inventory.iter().filter(|entry| entry.is_wanted()).count();
            if deployed > 0 {
                return refuse(format!(
                    "the source renders no objects, which would remove all {deployed} that are deployed; \
                     set allowEmpty if that is meant"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn admit(&mut self, members: &[Arc<Member>]) -> Progress {
        self.learn_turns(members);
        let mut seen = HashSet::new();
        let new = members.iter().filter(|member| self.inventory.get(&member.key).is_none());
        let new: Vec<_> = new.filter(|member| !member.takes_turns || seen.insert(&member.key)).collect();
        let (objects, room) = (self.inventory.len() + new.len(), 2 * MOST_OBJECTS);
        if objects > room && !new.is_empty() {
            return refuse(format!(
                "the inventory would hold {objects} objects, counting those still to be pruned, and has room for \
                 {room}; let an earlier revision finish first"
            ));
        }
        let blockers: Vec<_> = new.iter().filter_map(|member| self.check_newcomer(member).err()).collect();
        if !blockers.is_empty() {
            return Err(Next::Refused(Wait::new(Stage::Checks, blockers)));
        }
        for member in members {
            if self.turn_against(member).is_some_and(std::cmp::Ordering::is_ne) {
                continue;
            }
            if self.inventory.get(&member.key).is_none() {
                let may_exist = matches!(self.observed.get(&member.key), Some(Seen::Unreachable(_) | Seen::Present(_)));
                self.inventory.insert(Entry { shared: may_exist && member.key.is_namespace(), ..Entry::new(member) });
            }
            let is_spared = self.spares(&member.key);
            self.inventory.edit(&member.key, |entry| {
                let (digest, phase, status) = (entry.digest.clone(), entry.phase, entry.status);
                let stays = is_spared && entry.is_wanted() && entry.is_delivered();
                entry.follow(member);
                if stays {
                    (entry.digest, entry.phase, entry.status) = (digest, phase, status);
                }
                if entry.hook.is_none() && !self.settings.is_upgrade {
                    entry.hook = member.hook.as_ref().map(|hook| hook.run.clone());
                }
            });
        }
        Ok(())
    }

    fn check_newcomer(&mut self, member: &Member) -> Verdict {
        // Its ownership is checked again before it is written, so a silent API group need not hold up the others.
        if matches!(self.observed.get(&member.key), Some(Seen::Unreachable(_))) {
            return Ok(());
        }
        let Some(live) = self.look(&member.key, &member.version)? else { return Ok(()) };
        let holder = self.holder(&member.key, live)?;
        self.may_adopt(member, &holder)
    }

    /// Whether an existing object that the inventory does not vouch for may be taken.
    pub(super) fn may_adopt(&mut self, member: &Member, holder: &Holder) -> Verdict {
        let refusal = match (holder, member.adoption) {
            (Holder::Us | Holder::Nobody, IfUnowned | Always) | (Holder::Other(_), Always) => return Ok(()),
            (Holder::Us | Holder::Nobody, Never) => "already exists, and its adoption policy is Never".to_owned(),
            (Holder::Other(owner), policy @ (Never | IfUnowned)) => {
                let how = match self.settings.marks.is_of_release() {
                    true => "--adoption-policy always",
                    false => "spec.adoptionPolicy, or the adoption-policy annotation",
                };
                format!(
                    "already exists and is owned by {owner}, or was left behind by it; \
                     its adoption policy is {policy:?}, and only Always takes it ({how})"
                )
            }
        };
        self.must_poll = true;
        Err(Blocker::new(&member.key, refusal, Trouble::Conflict))
    }
}

fn refuse(detail: String) -> Progress {
    Err(Next::Refused(Wait::new(Stage::Checks, vec![Blocker { key: None, detail, trouble: Trouble::Failed }])))
}
