use std::sync::Arc;

use serde_json::Value;
use tidewright_engine::{ObjectKey, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Create,
    Update,
    Adopt,
    Recreate,
    Prune,
    Orphan,
    Blocked,
}

#[derive(Clone, Debug)]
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
}

#[derive(Clone, Debug, Default)]
pub struct Preview {
    /// In the order in which they would happen.
    pub changes: Vec<Change>,
    pub unchanged: usize,
    pub notes: Vec<String>,
}
