//! Why an owner is not done, as values that conditions, events and terminal output are all made from.

use std::fmt;

use crate::ObjectKey;

/// A message names this many objects and counts the rest.
const NAMED: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// The goal is reached.
    Settled,
    Wait(Wait),
    /// The revision was not taken on, and nothing of it was written.
    Refused(Wait),
}

impl Next {
    pub fn wait(&self) -> Option<&Wait> {
        if let Self::Wait(wait) | Self::Refused(wait) = self { Some(wait) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Stage {
    /// The checks before the first write, or before the first deletion.
    Checks,
    Apply(i16),
    Purge(i16),
    Delete(i16),
}

/// Ordered by how much it needs a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// Time alone should end the wait.
    None,
    /// Going on would destroy something of other people's.
    Guarded,
    /// Going on would destroy a member, and nobody has allowed that.
    Unapproved,
    /// A request failed for a cause that ends without anyone's help, such as a webhook that does not answer.
    FailedForNow,
    Failed,
    Forbidden,
    /// The object is not ours to write.
    Conflict,
}

impl Trouble {
    pub fn is_failure(self) -> bool {
        self >= Self::FailedForNow
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Blocker {
    pub key: Option<ObjectKey>,
    /// Continues a sentence that starts with the object's name.
    pub detail: String,
    pub trouble: Trouble,
}

impl Blocker {
    pub fn new(key: &ObjectKey, detail: impl Into<String>, trouble: Trouble) -> Self {
        Self { key: Some(key.clone()), detail: detail.into(), trouble }
    }
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.key {
            Some(key) => write!(f, "{key} {}", self.detail),
            None => f.write_str(&self.detail),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    pub stage: Stage,
    /// The worst first.
    pub on: Vec<Blocker>,
}

impl Wait {
    pub(crate) fn new(stage: Stage, mut on: Vec<Blocker>) -> Self {
        on.sort_by_key(|blocker| std::cmp::Reverse(blocker.trouble));
        Self { stage, on }
    }

    /// Otherwise all members are ready, and only pruning is left.
    pub fn is_in_the_waves(&self) -> bool {
        matches!(self.stage, Stage::Apply(_) | Stage::Purge(_))
    }

    pub fn trouble(&self) -> Trouble {
        self.on.first().map_or(Trouble::None, |blocker| blocker.trouble)
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stage {
            Stage::Checks => {}
            Stage::Apply(wave) => write!(f, "wave {wave}: ")?,
            Stage::Purge(wave) => write!(f, "purge after wave {wave}: ")?,
            Stage::Delete(wave) => write!(f, "delete wave {wave}: ")?,
        }
        f.write_str(&some_of(&self.on, "; "))
    }
}

/// Something that people should know, and that holds nothing up.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    Drift(Blocker),
    Warning(String),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Drift(drift) => drift.fmt(f),
            Self::Warning(text) => f.write_str(text),
        }
    }
}

/// The first few items, and how many more there are.
pub fn some_of<T: fmt::Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut items = items.into_iter();
    let mut parts: Vec<_> = items.by_ref().take(NAMED).map(|item| item.to_string()).collect();
    if let more @ 1.. = items.count() {
        parts.push(format!("and {more} more"));
    }
    parts.join(separator)
}
