//! The command line, run as a user runs it.

mod apply;
mod chains;
mod cost;
mod diff;
mod files;
mod locking;
mod owners;
mod remote;
mod terminal;

use crate::harness::{Ran, Running, User};

fn example_chart() -> String {
    crate::harness::workspace().join("examples/hello").display().to_string()
}
