//! The planner: from what is wanted, recorded and seen to the next steps.

mod admit;
mod agenda;
mod drift;
mod dropped;
mod goal;
mod guards;
mod hooks;
mod leaver;
mod member;
mod memo;
mod planner;
mod readiness;
mod remove;
mod restraint;
mod teardown;
#[cfg(test)]
mod tests;
mod waves;
mod webhooks;

pub use goal::Goal;
pub(crate) use memo::Memo;
pub use planner::Plan;
pub(crate) use planner::plan;
