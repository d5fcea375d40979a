//! What an owner remembers between passes and may forget in a restart: failures, repairs and checks.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::storage::Migration;
use crate::{Inventory, ObjectKey, Trouble};

/// Someone who edits by hand a few times in a row is answered at once; a controller that fights us is not.
const REPAIRS_AT_ONCE: u32 = 5;
const CALM: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub(crate) struct History {
    /// When this process first saw the owner. The reapply clock starts no earlier, so a restart causes no flood.
    pub(crate) since: Timestamp,
    pub(crate) members: HashMap<ObjectKey, MemberHistory>,
    /// Namespaces that were spared in this revision, and why.
    pub(crate) warnings: Vec<String>,
    /// A member that has not been reapplied since then is due now.
    pub check_requested_at: Option<Timestamp>,
    /// Jobs that failed and are gone get another run as soon as the goal is taken on.
    pub owes_retries: bool,
    pub consent: crate::Consent,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct MemberHistory {
    pub failure: Option<Box<Failure>>,
    pub repairs: Option<Box<Repairs>>,
    pub reported: Option<Box<Reported>>,
    /// The progress, and when to go on.
    pub migration: Option<Box<(Migration, Timestamp)>>,
    pub checked_at: Option<Timestamp>,
    pub reapplied_at: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub message: String,
    pub trouble: Trouble,
    /// A failed check says nothing against the member, so the owner stays ready.
    pub blocks: bool,
    pub count: u32,
    pub retry_at: Timestamp,
}

#[derive(Clone, Debug)]
pub(crate) struct Repairs {
    pub count: u32,
    pub last: Timestamp,
    pub editor: Option<String>,
}

/// Drift that was confirmed and left in place.
#[derive(Clone, Debug)]
pub(crate) struct Reported {
    pub version: Arc<str>,
    pub fingerprint: Arc<str>,
    pub editor: Option<String>,
}

/// `first`, doubled `doublings` times, up to `most`.
pub fn backoff(first: Duration, doublings: u32, most: Duration) -> Duration {
    first.saturating_mul(1 << doublings.min(30)).min(most)
}

pub(crate) fn after(start: Timestamp, delay: Duration) -> Timestamp {
    start.checked_add(delay).unwrap_or(Timestamp::MAX)
}

impl Repairs {
    pub fn is_fight(&self) -> bool {
        self.count >= REPAIRS_AT_ONCE
    }

    pub fn next_at(&self) -> Timestamp {
        match self.count.checked_sub(REPAIRS_AT_ONCE) {
            Some(extra) => after(self.last, backoff(Duration::from_millis(500), extra, Duration::from_secs(300))),
            None => Timestamp::MIN,
        }
    }

    pub fn forgotten_at(&self) -> Timestamp {
        after(self.next_at().max(self.last), CALM)
    }
}

impl MemberHistory {
    pub fn fail(&mut self, message: String, trouble: Trouble, blocks: bool, now: Timestamp) {
        self.migration = None;
        let count = self.failure.as_ref().map_or(0, |failure| failure.count + 1);
        let retry_at = after(now, backoff(Duration::from_millis(200), count, Duration::from_secs(60)));
        self.failure = Some(Box::new(Failure { message, trouble, blocks, count, retry_at }));
    }

    pub fn count_repair(&mut self, editor: Option<String>, now: Timestamp) {
        let earlier = self.repairs.take().filter(|repairs| now < repairs.forgotten_at());
        let count = earlier.as_ref().map_or(1, |repairs| repairs.count + 1);
        let editor = editor.or(earlier.and_then(|repairs| repairs.editor));
        self.repairs = Some(Box::new(Repairs { count, last: now, editor }));
    }
}

impl History {
    pub fn new(now: Timestamp) -> Self {
        Self {
            since: now,
            members: HashMap::new(),
            warnings: Vec::new(),
            check_requested_at: None,
            owes_retries: false,
            consent: Default::default(),
        }
    }

    /// For a new revision or a deletion, which must not wait out the backoff of what came before.
    pub fn start_afresh(&mut self, inventory: &Inventory, owes_retries: bool) {
        self.owes_retries = owes_retries;
        self.warnings.clear();
        self.members.retain(|key, member| {
            (member.failure, member.repairs, member.reported, member.migration) = (None, None, None, None);
            inventory.get(key).is_some()
        });
    }

    /// Has every member checked now, and every failed step tried again now.
    pub fn request_check(&mut self, now: Timestamp) {
        self.check_requested_at = Some(now);
        self.members.values_mut().for_each(|member| (member.failure, member.repairs) = (None, None));
    }

    pub(crate) fn of(&mut self, key: &ObjectKey) -> &mut MemberHistory {
        self.members.entry(key.clone()).or_default()
    }
}
