use crate::{Desired, Settings};

#[derive(Clone, Copy, Debug)]
pub enum Goal<'a> {
    /// Bring the cluster to this set.
    Deliver(&'a Desired),
    /// Repair what of this set is already delivered, and do nothing else. For while a newer revision is unusable.
    Hold(&'a Desired),
    /// Remove every member, running the delete hooks of `last` if it is known. With `keep_all`, only let go.
    Remove { settings: &'a Settings, last: Option<&'a Desired>, keep_all: bool },
}

impl<'a> Goal<'a> {
    pub fn settings(self) -> &'a Settings {
        match self {
            Self::Deliver(desired) | Self::Hold(desired) => &desired.settings,
            Self::Remove { settings, .. } => settings,
        }
    }
}
