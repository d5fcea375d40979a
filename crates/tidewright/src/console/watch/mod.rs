//! What the console knows of the cluster. Every request follows from a visit or from an event of a watch.

mod card;
mod fleet;
mod happenings;
mod observer;
mod wires;

pub use card::{Card, Standing};
pub use fleet::{Fleet, Reach};
pub use observer::{Observer, Picture, Sight};
pub use wires::{Wire, Wires};
