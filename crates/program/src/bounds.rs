use std::path::PathBuf;
use std::time::Duration;

use crate::confinement::Jail;

#[derive(Clone)]
pub struct Bounds {
    pub time: Duration,
    pub memory_bytes: u64,
    /// Held for the program beyond what it had at the last check.
    pub headroom: usize,
    pub output_bytes: usize,
    /// For each file that it writes.
    pub file_bytes: u64,
    /// Where its children write, which its own counters do not show.
    pub downloads_to: Option<PathBuf>,
    /// Its children end with it. For that it leaves the terminal's process group, so it can ask nobody.
    pub ends_children: bool,
    pub jail: Option<Jail>,
}
