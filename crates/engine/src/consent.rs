use std::collections::BTreeSet;
use std::sync::Arc;

use crate::ObjectKey;

/// Which members a revision may delete or recreate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Consent {
    #[default]
    Needless,
    /// Those that the inventory says.
    AsRecorded,
    /// These. The inventory records that when it takes the revision on.
    To(Arc<BTreeSet<ObjectKey>>),
}
