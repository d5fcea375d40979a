//! The web console. Pages are rendered here, and sent again whenever a watch has news.

mod actions;
mod guard;
mod jobs;
mod pages;
mod route;
mod server;
mod state;
mod viewer;
mod watch;

pub use guard::Guard;
pub use server::serve;
pub use state::{Console, Setting};
