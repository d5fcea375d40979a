//! Follows a member that is not ready down to the cause.

mod cause;
mod evidence;
mod lookout;
mod scene;
mod symptoms;

pub use self::cause::{Cause, Outlook};
pub use self::evidence::Evidence;
pub(crate) use self::lookout::{Case, Lookout, Lookouts};
pub(crate) use self::scene::Patient;
