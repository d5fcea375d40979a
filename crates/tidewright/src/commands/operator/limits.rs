//! What the operator lets work on sources take.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use tidewright_fetch::Disk;
use tidewright_operator::SourceOptions;
use tidewright_program::Scratch;

use super::Switch;
use super::ocm::size;

/// With less, no program could be started.
const LEAST_MEMORY: u64 = 100 << 20;

#[derive(clap::Args)]
#[group(id = "limits")]
#[command(next_help_heading = "Limits")]
pub struct Args {
    /// The memory that the operator and its programs have; sources share three quarters [default: the container's limit]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory_limit: Option<u64>,
    /// How long downloading and rendering one source may take
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = tidewright_notation::duration::parse)]
    source_timeout: Duration,
    /// Have the kernel keep git, helm, kustomize and sops to the files of one source
    #[arg(long, value_name = "BOOL", default_value = "true", num_args = 0..=1, default_missing_value = "true")]
    confine_programs: Switch,
    /// Where downloads are kept [default: a temporary directory]
    #[arg(long, value_name = "DIRECTORY")]
    cache_dir: Option<PathBuf>,
    /// How much is kept there; 0 for nothing
    #[arg(long, value_name = "SIZE", default_value = "512Mi", value_parser = size)]
    cache_size: u64,
}

impl Args {
    /// With the temporary directory of the cache, if that is one.
    pub fn options(&self) -> Result<(SourceOptions, Option<Scratch>)> {
        ensure!(self.memory_limit.is_none_or(|bytes| bytes >= LEAST_MEMORY), "--memory-limit must be 100Mi or more");
        ensure!(!self.source_timeout.is_zero(), "--source-timeout must be above zero");
        let bytes = self.memory_limit.map_or_else(memory_of_container, Ok)?;
        let mut options =
            SourceOptions::new(bytes.try_into()?, self.source_timeout, self.confine_programs == Switch::On);
        // An operator without a place to write to has no use for a cache either, unless one was asked for.
        let temporary = self.cache_dir.is_none().then(Scratch::new).and_then(Result::ok);
        if let Some(place) = self.cache_dir.as_deref().or(temporary.as_ref().map(Scratch::path)) {
            let disk = Disk::open(place, self.cache_size)
                .with_context(|| format!("--cache-dir: cannot use {}", place.display()))?;
            options.disk = Some(Arc::new(disk));
        }
        Ok((options, temporary))
    }
}

/// Outside a container, that of the machine.
fn memory_of_container() -> Result<u64> {
    let system = System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()));
    let system = system.context("cannot tell how much memory there is; pass --memory-limit")?;
    Ok(system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory).max(LEAST_MEMORY))
}
