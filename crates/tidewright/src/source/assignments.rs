//! `--set` and its kin, in Helm's syntax. No error quotes a value, which may be a secret.

use anyhow::{Result, anyhow, bail};
use serde_json::{Deserializer, Value, json};

const DEEPEST: usize = 64;
const HIGHEST_INDEX: usize = 65_536;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// `a=1,b={x,y}`: booleans, `null` and integers are what they look like.
    Typed,
    /// The same, but all is text.
    Text,
    /// `a=[1],b={"c":2}`.
    Json,
    /// One key, and all after its `=`. Backslashes and commas mean nothing.
    Literal,
}

enum Step {
    Key(String),
    Index(usize),
}

pub struct Assignment {
    path: Vec<Step>,
    pub value: Value,
}

impl Assignment {
    /// Where the value goes. What is in the way is replaced.
    pub fn place<'a>(&self, values: &'a mut Value) -> &'a mut Value {
        self.path.iter().fold(values, |place, step| match step {
            Step::Key(key) => {
                if !place.is_object() {
                    *place = json!({});
                }
                &mut place[key]
            }
            Step::Index(index) => {
                let mut items = if let Value::Array(items) = place.take() { items } else { Vec::new() };
                items.resize(items.len().max(index + 1), Value::Null);
                *place = Value::Array(items);
                &mut place[index]
            }
        })
    }
}

pub fn parse(line: &str, syntax: Syntax) -> Result<Vec<Assignment>> {
    let (mut reader, mut assignments) = (Reader { rest: line, syntax }, Vec::new());
    while !reader.rest.is_empty() {
        assignments.push(Assignment { path: reader.path()?, value: reader.value()? });
    }
    Ok(assignments)
}

pub fn not_json(error: serde_json::Error) -> anyhow::Error {
    anyhow!("the value is not JSON: {error}")
}

struct Reader<'a> {
    rest: &'a str,
    syntax: Syntax,
}

impl Reader<'_> {
    /// Reads a key and its `=`.
    fn path(&mut self) -> Result<Vec<Step>> {
        let stops = if self.syntax == Syntax::Literal { ".[=" } else { ".[=," };
        let (mut path, mut is_index) = (Vec::new(), false);
        while path.len() < DEEPEST {
            let (word, mut stop) = self.until(if is_index { "]" } else { stops });
            if is_index {
                let Some(index) = word.parse().ok().filter(|index| *index <= HIGHEST_INDEX && stop.is_some()) else {
                    bail!("an index in [ ] must be a number from 0 to {HIGHEST_INDEX}");
                };
                path.push(Step::Index(index));
                let (stray, next) = self.until(stops);
                stop = next.filter(|_| stray.is_empty());
            } else if word.is_empty() {
                bail!("a key is empty");
            } else {
                path.push(Step::Key(word));
            }
            match stop {
                Some('=') => return Ok(path),
                Some('.' | '[') => is_index = stop == Some('['),
                _ if matches!(self.syntax, Syntax::Json | Syntax::Literal) => bail!("expected KEY=VALUE"),
                _ => bail!("expected KEY=VALUE; write a comma within a value as \\,"),
            }
        }
        bail!("a key is nested more than {DEEPEST} levels deep")
    }

    /// Reads a value and the comma after it.
    fn value(&mut self) -> Result<Value> {
        let value = match self.syntax {
            Syntax::Literal => return Ok(self.until("").0.into()),
            Syntax::Json => self.json()?,
            Syntax::Typed | Syntax::Text if self.rest.starts_with('{') => self.list()?,
            Syntax::Typed | Syntax::Text => return Ok(self.scalar(",").0),
        };
        self.rest = self.rest.strip_prefix(',').unwrap_or(self.rest);
        Ok(value)
    }

    fn json(&mut self) -> Result<Value> {
        self.rest = self.rest.trim_start();
        if self.rest.starts_with(',') {
            return Ok(Value::Null);
        }
        let mut values = Deserializer::from_str(self.rest).into_iter::<Value>();
        let value = values.next().transpose().map_err(not_json)?;
        self.rest = self.rest[values.byte_offset()..].trim_start();
        Ok(value.unwrap_or_default())
    }

    fn list(&mut self) -> Result<Value> {
        self.rest = &self.rest[1..];
        let mut items = Vec::new();
        loop {
            match self.scalar(",}") {
                (_, None) => bail!("a list starts with {{ and does not end with }}"),
                (item, Some(',')) => items.push(item),
                (item, Some(_)) => return Ok(items.into_iter().chain([item]).collect()),
            }
        }
    }

    fn scalar(&mut self, stops: &str) -> (Value, Option<char>) {
        let (text, stop) = self.until(stops);
        (if self.syntax == Syntax::Typed { typed(text) } else { text.into() }, stop)
    }

    /// Takes text up to the first of `stops` that no backslash escapes.
    fn until(&mut self, stops: &str) -> (String, Option<char>) {
        let (mut text, mut characters) = (String::new(), self.rest.chars());
        let stop = loop {
            match characters.next() {
                Some('\\') if self.syntax != Syntax::Literal => text.extend(characters.next()),
                Some(character) if !stops.contains(character) => text.push(character),
                stop => break stop,
            }
        };
        self.rest = characters.as_str();
        (text, stop)
    }
}

/// Decimals and numbers with a leading zero stay text, so that `1.10` and `007` survive.
fn typed(text: String) -> Value {
    match (text.to_ascii_lowercase().as_str(), text.parse::<i64>()) {
        ("true", _) => json!(true),
        ("false", _) => json!(false),
        ("null", _) => Value::Null,
        (_, Ok(number)) if text == "0" || !text.starts_with('0') => json!(number),
        _ => Value::String(text),
    }
}
