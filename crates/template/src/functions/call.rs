//! A function, and its view of its arguments. Errors name positions and types, never values.

use std::borrow::Cow;

use crate::budget::Budget;
use crate::context::Context;
use crate::error::{Error, Result, fault};
use crate::value::{Element, IntType, List, Map, MapType, Text, Value};

type Body = fn(&Call) -> Result<Value>;

pub(super) struct Function {
    /// The name and its aliases, separated by spaces.
    pub names: &'static str,
    pub arguments: usize,
    pub is_variadic: bool,
    pub body: Body,
}

pub(super) const fn fixed(names: &'static str, arguments: usize, body: Body) -> Function {
    Function { names, arguments, is_variadic: false, body }
}

pub(super) const fn variadic(names: &'static str, least_arguments: usize, body: Body) -> Function {
    Function { names, arguments: least_arguments, is_variadic: true, body }
}

pub(crate) struct Call<'a> {
    pub arguments: &'a [Value],
    pub context: &'a Context,
}

impl<'a> Call<'a> {
    pub fn budget(&self) -> &'a Budget {
        &self.context.budget
    }

    /// See [`Engine::stand_in_for_helm`](crate::Engine::stand_in_for_helm).
    pub fn is_exact(&self) -> bool {
        self.context.is_exact
    }

    pub fn room_for_items(&self, count: usize) -> Result<()> {
        self.budget().room_for(count.saturating_mul(size_of::<Value>()))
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
        match self.text(index)?.lossy() {
            Cow::Owned(_) if self.is_exact() => Err(self.wrong_type(index, "UTF-8")),
            text => Ok(text),
        }
    }

    pub fn int(&self, index: usize) -> Result<i64> {
        match self.value(index) {
            Value::Int(number, kind) if *kind == IntType::Int || !self.is_exact() => Ok(*number),
            _ => Err(self.wrong_type(index, "an integer")),
        }
    }

    pub fn count(&self, index: usize) -> Result<usize> {
        usize::try_from(self.int(index)?).map_err(|_| fault(format!("argument {} must not be negative", index + 1)))
    }

    pub fn list(&self, index: usize) -> Result<&'a List> {
        match self.value(index) {
            Value::List(list) => self.budget().spend(list.len() / 16).map(|()| list),
            _ => Err(self.wrong_type(index, "a list")),
        }
    }

    /// Nil reads as an empty map.
    pub fn map(&self, index: usize) -> Result<Map> {
        match self.value(index) {
            Value::Map(map) if matches!(map.map_type(), MapType::Any | MapType::Values) => {
                Ok(map.as_type(MapType::Any))
            }
            Value::Map(map) if !self.is_exact() => Ok(map.clone()),
            Value::Nil if !self.is_exact() => Ok(Map::new(MapType::Any)),
            _ => Err(self.wrong_type(index, "a map")),
        }
    }

    /// Any value as Sprig's `toString` gives it.
    pub fn stringify(&self, value: &Value) -> Result<Text> {
        match value {
            Value::Bytes(bytes) => Ok(bytes.clone()),
            _ => crate::format::display(value, self.budget()),
        }
    }

    /// Gathers values while the budget lasts.
    pub fn collect(&self, values: impl IntoIterator<Item = Result<Value>>) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        for value in values {
            items.push(value?);
            self.budget().step()?;
            self.room_for_items(items.capacity())?;
        }
        Ok(items)
    }

    pub fn strings<S: Into<Vec<u8>>>(&self, parts: impl IntoIterator<Item = S>) -> Result<Value> {
        let items = self.collect(parts.into_iter().map(|part| Ok(Value::string(part))))?;
        Ok(Value::List(List::new(Element::String, items)))
    }

    /// Joins strings while the budget lasts.
    pub fn join<S>(&self, parts: impl IntoIterator<Item = Result<S>>, separator: &[u8]) -> Result<Value>
    where
        S: std::ops::Deref<Target = [u8]>,
    {
        let mut out = Vec::new();
        for (index, part) in parts.into_iter().enumerate() {
            let (part, separator) = (part?, if index > 0 { separator } else { b"" });
            self.budget().step()?;
            self.budget().room_for(out.len() + separator.len() + part.len())?;
            out.extend_from_slice(separator);
            out.extend_from_slice(&part);
        }
        Ok(Value::string(out))
    }

    /// Call on reading the clock or drawing random bytes.
    pub fn cannot_be_repeated(&self) {
        self.context.repeatable.set(false);
    }
}
