//! A function's view of its arguments. Errors name positions and types, never values.

use std::borrow::Cow;

use crate::budget::Budget;
use crate::engine::Context;
use crate::error::{Error, Result, fault};
use crate::value::{Text, Value};

pub(crate) struct Call<'a> {
    pub arguments: &'a [Value],
    pub context: &'a Context,
}

impl<'a> Call<'a> {
    pub fn budget(&self) -> &'a Budget {
        &self.context.budget
    }

    pub fn expect_arguments(&self, count: usize) -> Result<()> {
        match self.arguments.len() {
            given if given == count => Ok(()),
            given => Err(fault(format!("wants {count} argument{}, got {given}", if count == 1 { "" } else { "s" }))),
        }
    }

    pub fn value(&self, index: usize) -> &'a Value {
        self.arguments.get(index).unwrap_or(&Value::Nil)
    }

    pub fn wrong_type(&self, index: usize, wanted: &str) -> Error {
        let given = match self.value(index) {
            Value::Nil => "nil or missing",
            value => value.type_name(),
        };
        fault(format!("argument {} must be {wanted}, but is {given}", index + 1))
    }

    pub fn text(&self, index: usize) -> Result<&'a Text> {
        match self.value(index) {
            Value::String(text) => Ok(text),
            _ => Err(self.wrong_type(index, "a string")),
        }
    }

    /// A string with stray bytes replaced by U+FFFD.
    pub fn str(&self, index: usize) -> Result<Cow<'a, str>> {
        self.text(index).map(Text::lossy)
    }
}
