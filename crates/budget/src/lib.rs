//! Shares memory, turns and requests fairly between tenants.
//!
//! What a source needs is not known beforehand: 122 KB may unpack to 120 MiB. So work asks as it goes, with [`take`] or a
//! [`Hold`], and it never waits for memory while it holds some. If there is none, [`Budget::run`] drops the work, waits for
//! twice what it had come to need, and starts it again. Outside a run, as in a command, asking always succeeds.

mod account;
mod kept;
mod refusal;
mod run;
mod shares;
mod work;

pub use account::Stopped;
pub use kept::Kept;
pub use refusal::Refusal;
pub use run::Budget;
pub use shares::{Share, Shares};
pub use work::{Hold, as_tenant, blocking, ceiling, check, keep, take, tenant, unless_stopped, waiting};
