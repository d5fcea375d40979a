//! Why a member is not ready.

use std::sync::Arc;

use tidewright_engine::ObjectKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outlook {
    /// Part of every start.
    Usual,
    MayPass,
    /// It passes only if something else comes, such as a Secret or a database.
    Stuck,
    Hopeless,
}

/// Holds nothing that a container has written.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    /// The Pod, or whatever else is at fault.
    pub object: ObjectKey,
    pub uid: Arc<str>,
    pub container: Option<String>,
    /// The container's last words are in the log of its previous run.
    pub has_restarted: bool,
    /// One word, as Kubernetes has it.
    pub reason: String,
    /// Continues a sentence that starts with the object's name.
    pub detail: String,
    pub outlook: Outlook,
    /// It is of a template that has been replaced.
    pub is_old: bool,
}

impl Cause {
    /// `detail` is what is known of `member` itself.
    pub fn added_to(&self, member: &ObjectKey, detail: &str) -> String {
        match self.object == *member {
            true if detail.contains(&self.detail) => detail.to_owned(),
            true => format!("{detail}: it {}", self.detail),
            false => format!("{detail}: {}{} {}", if self.is_old { "old " } else { "" }, self.object, self.detail),
        }
    }
}
