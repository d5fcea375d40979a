//! The functions that belong to the template language. Sprig replaces its `slice`.

use std::cmp::Ordering;

use super::{Call, Function, fixed, variadic};
use crate::error::{Result, fault};
use crate::format::{self, is_printable, push_char, units};
use crate::value::{IntType, MapType, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("not", 1, |c| Ok((!c.value(0).is_true()).into())),
    fixed("len", 1, len),
    variadic("index", 1, index),
    variadic("call", 1, |c| Err(c.wrong_type(0, "a function"))),
    variadic("eq", 2, eq),
    fixed("ne", 2, |c| Ok((!equal(c.value(0), c.value(1))?).into())),
    fixed("lt", 2, |c| Ok((order(c)? == Some(Ordering::Less)).into())),
    fixed("le", 2, |c| Ok(order(c)?.is_some_and(Ordering::is_le).into())),
    fixed("gt", 2, |c| Ok(order(c)?.is_none_or(Ordering::is_gt).into())),
    fixed("ge", 2, |c| Ok(order(c)?.is_none_or(Ordering::is_ge).into())),
    variadic("print", 0, |c| format::print(c.arguments, false, c.budget()).map(Value::string)),
    variadic("println", 0, |c| {
        Ok(Value::string([format::print(c.arguments, true, c.budget())?, vec![b'\n']].concat()))
    }),
    variadic("printf", 1, |c| format::printf(c.text(0)?, &c.arguments[1..], c.budget()).map(Value::string)),
    variadic("html", 0, |c| escape(c, html)),
    variadic("js", 0, |c| escape(c, js)),
    variadic("urlquery", 0, urlquery),
];

fn len(call: &Call) -> Result<Value> {
    let length = match call.value(0) {
        Value::String(text) | Value::Bytes(text) => text.len(),
        Value::List(list) => list.len(),
        Value::Map(map) => map.len(),
        _ => return Err(call.wrong_type(0, "a string, list or map")),
    };
    Ok(Value::int(length as i64))
}

fn index(call: &Call) -> Result<Value> {
    let mut item = call.value(0).clone();
    if item.is_nil() {
        return Err(call.wrong_type(0, "a string, list or map"));
    }
    for at in 1..call.arguments.len() {
        let position = |length: usize| {
            let position = call.value(at).as_integer().ok_or_else(|| call.wrong_type(at, "an integer"))?;
            let position = usize::try_from(position).ok().filter(|position| *position < length);
            position.ok_or_else(|| fault(format!("argument {} is out of range", at + 1)))
        };
        item = match &item {
            Value::Map(map) => map.get_or_zero(call.text(at)?),
            Value::List(list) => list[position(list.len())?].clone(),
            Value::String(text) | Value::Bytes(text) => Value::Int(text[position(text.len())?].into(), IntType::Uint8),
            other => return Err(fault(format!("argument {} indexes a value of type {}", at + 1, other.type_name()))),
        };
    }
    Ok(item)
}

fn eq(call: &Call) -> Result<Value> {
    for other in &call.arguments[1..] {
        call.budget().step()?;
        if equal(call.value(0), other)? {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn equal(left: &Value, right: &Value) -> Result<bool> {
    match (left, right) {
        (Value::Nil, Value::List(list)) | (Value::List(list), Value::Nil) => Ok(list.is_nil()),
        (Value::Nil, Value::Map(map)) | (Value::Map(map), Value::Nil) => Ok(map.map_type() == MapType::NilStrings),
        (Value::Nil, other) | (other, Value::Nil) => Ok(other.is_nil()),
        (Value::Bool(left), Value::Bool(right)) => Ok(left == right),
        _ => Ok(compare(left, right)? == Some(Ordering::Equal)),
    }
}

fn order(call: &Call) -> Result<Option<Ordering>> {
    compare(call.value(0), call.value(1))
}

fn compare(left: &Value, right: &Value) -> Result<Option<Ordering>> {
    match (left, right) {
        (Value::Float(left), Value::Float(right)) => Ok(left.partial_cmp(right)),
        (Value::String(left), Value::String(right)) => Ok(left.partial_cmp(right)),
        _ => match (left.as_integer(), right.as_integer()) {
            (Some(left), Some(right)) => Ok(left.partial_cmp(&right)),
            _ => Err(fault(format!("cannot compare {} with {}", left.type_name(), right.type_name()))),
        },
    }
}

fn operands_as_text(call: &Call) -> Result<Vec<u8>> {
    let printable = |value: &Value| if value.is_nil() { "<no value>".into() } else { value.clone() };
    format::print(&call.arguments.iter().map(printable).collect::<Vec<_>>(), false, call.budget())
}

fn escape(call: &Call, push_escaped: fn(&mut Vec<u8>, char)) -> Result<Value> {
    let text = operands_as_text(call)?;
    let mut out = Vec::new();
    for unit in units(&text) {
        match unit {
            Ok(char) => push_escaped(&mut out, char),
            Err(byte) => out.push(byte),
        }
        call.budget().room_for(out.len())?;
    }
    Ok(Value::string(out))
}

fn html(out: &mut Vec<u8>, char: char) {
    match char {
        '"' => out.extend(b"&#34;"),
        '\'' => out.extend(b"&#39;"),
        '&' => out.extend(b"&amp;"),
        '<' => out.extend(b"&lt;"),
        '>' => out.extend(b"&gt;"),
        '\0' => push_char(out, char::REPLACEMENT_CHARACTER),
        _ => push_char(out, char),
    }
}

fn js(out: &mut Vec<u8>, char: char) {
    if matches!(char, '\\' | '\'' | '"') {
        out.extend([b'\\', char as u8]);
    } else if matches!(char, '<' | '>' | '&' | '=') || !(is_printable(char) || char == '\x7f') {
        out.extend(format!("\\u{:04X}", char as u32).bytes());
    } else {
        push_char(out, char);
    }
}

fn urlquery(call: &Call) -> Result<Value> {
    let mut out = Vec::new();
    for byte in operands_as_text(call)? {
        match byte {
            b' ' => out.push(b'+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => out.push(byte),
            _ => out.extend(format!("%{byte:02X}").bytes()),
        }
        call.budget().room_for(out.len())?;
    }
    Ok(Value::string(out))
}
