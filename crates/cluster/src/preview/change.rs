use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tidewright_engine::{Desired, Entry, Inventory, ObjectKey, Phase, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Verb {
    Create,
    Update,
    Adopt,
    Recreate,
    Prune,
    Orphan,
    Blocked,
}

impl Verb {
    pub const ALL: [Self; 7] =
        [Self::Create, Self::Update, Self::Adopt, Self::Recreate, Self::Prune, Self::Orphan, Self::Blocked];

    pub fn word(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Adopt => "adopt",
            Self::Recreate => "recreate",
            Self::Prune => "prune",
            Self::Orphan => "orphan",
            Self::Blocked => "blocked",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub key: ObjectKey,
    pub version: Arc<str>,
    pub stage: Stage,
    pub verb: Verb,
    /// Continues a sentence that starts with the object's name.
    pub detail: Option<String>,
    /// Why the server could not be asked yet.
    pub unchecked: Option<String>,
    /// Both sides are masked.
    pub before: Option<Value>,
    pub after: Option<Value>,
    /// A hook that runs again from the same manifest, so that its fields are no news.
    pub is_rerun: bool,
    /// The Helm release that it is taken from, as `NAMESPACE/NAME`.
    #[serde(default)]
    pub helm_release: Option<String>,
}

impl Change {
    pub fn new(key: &ObjectKey, version: Arc<str>, stage: Stage, verb: Verb) -> Self {
        let (detail, unchecked, before, after, is_rerun, helm_release) = Default::default();
        Self { key: key.clone(), version, stage, verb, detail, unchecked, before, after, is_rerun, helm_release }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Preview {
    /// In the order in which they would happen.
    pub changes: Vec<Change>,
    pub unchanged: usize,
    pub notes: Vec<String>,
}

impl Preview {
    pub fn count(&self, verb: Verb) -> usize {
        self.changes.iter().filter(|change| change.verb == verb).count()
    }

    /// The objects that would be deleted or recreated, now or once they come free, but for a chart's hooks. The preview
    /// is that of `desired` over `inventory`.
    pub fn destroyed(&self, desired: &Desired, inventory: &Inventory) -> BTreeSet<ObjectKey> {
        let members: HashMap<_, _> = desired.members.iter().map(|member| (&member.key, member)).collect();
        let is_destroyed = |Change { key, verb, .. }: &&Change| {
            let (member, entry) = (members.get(key), inventory.get(key));
            // Its first verb hides that an object which used to last is now purged.
            let is_newly_purged = member.is_some_and(|it| it.purge_order.is_some())
                && entry.is_some_and(|it| it.phase == Phase::Ready && it.hook.is_none());
            let is_expendable =
                member.map_or(entry.is_some_and(Entry::is_expendable), |it| Entry::new(it).is_expendable());
            let goes = matches!(verb, Verb::Prune | Verb::Recreate) || (*verb == Verb::Blocked && member.is_none());
            is_newly_purged || (goes && !is_expendable)
        };
        self.changes.iter().filter(is_destroyed).map(|change| change.key.clone()).collect()
    }
}
