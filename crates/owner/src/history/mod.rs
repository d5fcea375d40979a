//! The rules of an owner's history, as pure functions of what its head stores.

mod entries;
mod request;
mod rollback;
#[cfg(test)]
mod tests;
mod words;

pub(crate) use entries::{conclude, record};
pub use entries::{entry, last_good};
pub use request::Request;
pub(crate) use rollback::{answer, start_automatic};
pub use rollback::{automatic_target, points_of_no_return_since, rejects, target};
pub use words::{describe_pending, describe_rollback};
