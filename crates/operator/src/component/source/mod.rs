//! Finds out what a Component's source offers, and fetches it.

pub mod blueprint;
mod flux;
mod offer;
mod probe;
mod reference;
mod wanted;

pub use self::flux::FluxSources;
pub use self::offer::Offer;
pub use self::probe::{Probes, Subscription};
pub use self::reference::Source;
pub use self::wanted::{Terms, Wanted};
