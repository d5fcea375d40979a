//! Printing values as Go's `fmt` does.

mod directives;
mod numbers;
mod printer;
mod text;

pub(crate) use directives::printf;
pub(crate) use numbers::shortest_float;
pub(crate) use printer::{display, print};
pub use text::is_printable;
pub(crate) use text::{first_char, push_char, push_quoted, units};

/// Flags, width and precision of one directive.
#[derive(Default, Clone, Copy)]
struct Spec {
    plus: bool,
    minus: bool,
    sharp: bool,
    space: bool,
    zero: bool,
    width: usize,
    precision: Option<usize>,
}
