//! The operator as it runs in a cluster: installed from the chart, replicated, sharded, watched and guarded.

mod admission;
pub mod chart;
mod failover;
mod install;
mod monitoring;
pub mod replica;
mod shards;
mod tenancy;
mod waiting;
