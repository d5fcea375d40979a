//! What the operator lets work on sources take.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use tidewright_operator::SourceOptions;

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
    /// Have the kernel keep helm, kustomize and sops to the files of one source
    #[arg(long, value_name = "BOOL", default_value = "true", num_args = 0..=1, default_missing_value = "true")]
    confine_programs: Switch,
}

impl Args {
    pub fn options(&self) -> Result<SourceOptions> {
        ensure!(self.memory_limit.is_none_or(|bytes| bytes >= LEAST_MEMORY), "--memory-limit must be 100Mi or more");
        ensure!(!self.source_timeout.is_zero(), "--source-timeout must be above zero");
        let bytes = self.memory_limit.map_or_else(memory_of_container, Ok)?;
        Ok(SourceOptions::new(bytes.try_into()?, self.source_timeout, self.confine_programs == Switch::On))
    }
}

/// Outside a container, that of the machine.
fn memory_of_container() -> Result<u64> {
    let system = System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()));
    let system = system.context("cannot tell how much memory there is; pass --memory-limit")?;
    Ok(system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory).max(LEAST_MEMORY))
}
