//! What all renders of one renderer share.

use std::ffi::OsString;
use std::time::Duration;

use tidewright_budget::Shares;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For each run of a program and each request to a cluster; templates get at most this. Waiting for a turn is free.
    pub time: Duration,
    /// The text of all manifests.
    pub output_bytes: usize,
    /// For each program that is run. Enforced on Linux.
    pub memory_bytes: u64,
    /// Programs and template runs at one time, over all renders. The Components of one namespace get all but one.
    pub concurrency: usize,
}

impl Default for Limits {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            time: Duration::from_secs(60),
            output_bytes: 64 << 20,
            memory_bytes: 1 << 30,
            concurrency: cores.clamp(4, 8),
        }
    }
}

#[derive(Clone)]
pub struct Means {
    pub limits: Limits,
    pub turns: Shares,
    pub is_confined: bool,
    pub always_runs_helm: bool,
    pub search_path: OsString,
}

impl Default for Means {
    fn default() -> Self {
        Self::new(Limits::default())
    }
}

impl Means {
    pub fn new(limits: Limits) -> Self {
        let turns = Shares::new(limits.concurrency.max(1), limits.concurrency.saturating_sub(1));
        let always_runs_helm = std::env::var_os("TIDEWRIGHT_ALWAYS_RUN_HELM").is_some_and(|value| !value.is_empty());
        let search_path = std::env::var_os("PATH").unwrap_or_default();
        Self { limits, turns, is_confined: false, always_runs_helm, search_path }
    }
}
