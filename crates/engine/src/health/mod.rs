//! Whether an object is ready, and if not, why.

mod conditions;
mod general;
mod hints;
mod judge;
mod kinds;
mod kstatus;
mod rule;
mod rules;
mod shipped;
#[cfg(test)]
mod tests;
mod verdict;
mod words;

pub use self::judge::{HealthSpec, Judge, ReadinessMode};
pub use self::rule::HealthCheckExpr;
pub use self::rules::Rules;
pub use self::verdict::{Health, Readiness};

pub(crate) use hints::Hints;
pub(crate) use kinds::outcome;
pub(crate) use kstatus::assess;
