//! Takes one owner from what it wishes for to what is delivered and stored.
//!
//! Each time that it is woken, the owner calls [`Driver::open`], [`Driver::step`] and [`Driver::publish`]. Any of them
//! may be cancelled, and the process may die: every object that may have been created is in the stored inventory.

mod attempt;
mod revival;
mod state;
mod step;

pub use state::Driver;
pub use step::{Stepped, Wish};
