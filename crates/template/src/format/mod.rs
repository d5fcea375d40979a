//! Printing values as Go's `fmt` does.

mod directives;
mod numbers;
mod printer;
mod text;

pub(crate) use directives::printf;
pub(crate) use numbers::shortest_float;
pub(crate) use text::{first_char, is_printable, push_char, push_quoted, units};

use crate::budget::Budget;
use crate::error::Result;
use crate::value::{Text, Value};
use printer::Printer;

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

/// `%v`.
pub(crate) fn display(value: &Value, budget: &Budget) -> Result<Text> {
    match value {
        Value::String(text) => Ok(text.clone()),
        _ => print(std::slice::from_ref(value), false, budget).map(Text::new),
    }
}

/// `print` puts a space between two operands that are not strings, `println` between any two.
pub(crate) fn print(values: &[Value], always_space: bool, budget: &Budget) -> Result<Vec<u8>> {
    let is_string = |value: &Value| matches!(value, Value::String(_));
    let mut printer = Printer { out: Vec::new(), budget };
    for (index, value) in values.iter().enumerate() {
        if index > 0 && (always_space || !(is_string(value) || is_string(&values[index - 1]))) {
            printer.out.push(b' ');
        }
        printer.value(value, 'v', Spec::default(), 0)?;
    }
    Ok(printer.out)
}
