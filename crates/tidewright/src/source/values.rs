//! `--set`, in Helm's syntax. No error quotes a value, which may be a secret.

use anyhow::{Result, bail};
use serde_json::{Value, json};

const DEEPEST: usize = 30;
const HIGHEST_INDEX: usize = 65_536;

pub(super) fn set(values: &mut Value, line: &str, is_typed: bool) -> Result<()> {
    let mut rest = line;
    while !rest.is_empty() {
        let place = place(values, &mut rest)?;
        let scalar = |text: String| if is_typed { typed(text) } else { Value::String(text) };
        let Some(list) = rest.strip_prefix('{') else {
            *place = scalar(until(&mut rest, ",").0);
            continue;
        };
        rest = list;
        let mut items = Vec::new();
        loop {
            match until(&mut rest, ",}") {
                (_, None) => bail!("a list starts with {{ and does not end with }}"),
                (text, Some('}')) if text.is_empty() && items.is_empty() => break,
                (text, stop) => {
                    items.push(scalar(text));
                    if stop == Some('}') {
                        break;
                    }
                }
            }
        }
        *place = Value::Array(items);
        rest = rest.strip_prefix(',').unwrap_or(rest);
    }
    Ok(())
}

/// Reads a key and its `=`, and makes room for the value.
fn place<'a>(mut place: &'a mut Value, rest: &mut &str) -> Result<&'a mut Value> {
    let mut is_index = false;
    for _ in 0..DEEPEST {
        let (word, mut stop) = until(rest, if is_index { "]" } else { ".[=," });
        if is_index {
            let Some(index) = word.parse::<usize>().ok().filter(|index| *index <= HIGHEST_INDEX && stop.is_some())
            else {
                bail!("an index in [ ] must be a number from 0 to {HIGHEST_INDEX}");
            };
            let mut items = if let Value::Array(items) = place.take() { items } else { Vec::new() };
            items.resize(items.len().max(index + 1), Value::Null);
            *place = Value::Array(items);
            place = &mut place[index];
            let (stray, next) = until(rest, ".[=,");
            stop = next.filter(|_| stray.is_empty());
        } else if word.is_empty() {
            bail!("a key is empty");
        } else {
            if !place.is_object() {
                *place = json!({});
            }
            place = &mut place[word];
        }
        match stop {
            Some('=') => return Ok(place),
            Some('.' | '[') => is_index = stop == Some('['),
            _ => bail!("expected KEY=VALUE; write a comma within a value as \\,"),
        }
    }
    bail!("a key is nested more than {DEEPEST} levels deep")
}

/// Takes text up to the first of `stops` that no backslash escapes.
fn until(rest: &mut &str, stops: &str) -> (String, Option<char>) {
    let (mut text, mut characters) = (String::new(), rest.chars());
    let stop = loop {
        match characters.next() {
            Some('\\') => text.extend(characters.next()),
            Some(character) if !stops.contains(character) => text.push(character),
            stop => break stop,
        }
    };
    *rest = characters.as_str();
    (text, stop)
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
