//! Cutting, joining and padding strings. As in Go, lengths and positions count bytes.

use std::collections::HashSet;
use std::iter::once;

use memchr::memmem;

use super::{Call, Function, fixed, variadic};
use crate::error::{Result, fault};
use crate::format::{first_char, push_quoted, units};
use crate::value::{Element, List, Map, MapType, Text, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("hello", 0, |_| Ok("Hello!".into())),
    fixed("toString", 1, |c| c.stringify(c.value(0)).map(Value::String)),
    fixed("toStrings", 1, |c| Ok(string_list(texts(c, c.value(0))?))),
    fixed("sortAlpha", 1, sort_alpha),
    fixed("trim", 1, |c| Ok(trim(c.text(0)?, char::is_whitespace))),
    fixed("trimAll trimall", 2, |c| {
        let mut cut = HashSet::new();
        c.str(0)?.chars().for_each(|char| _ = cut.insert(char));
        Ok(trim(c.text(1)?, |char| cut.contains(&char)))
    }),
    fixed("trimPrefix", 2, |c| Ok(Value::string(c.text(1)?.strip_prefix(&**c.text(0)?).unwrap_or(c.text(1)?)))),
    fixed("trimSuffix", 2, |c| Ok(Value::string(c.text(1)?.strip_suffix(&**c.text(0)?).unwrap_or(c.text(1)?)))),
    fixed("contains", 2, |c| Ok(memmem::find(c.text(1)?, c.text(0)?).is_some().into())),
    fixed("hasPrefix", 2, |c| Ok(c.text(1)?.starts_with(c.text(0)?).into())),
    fixed("hasSuffix", 2, |c| Ok(c.text(1)?.ends_with(c.text(0)?).into())),
    fixed("repeat", 2, |c| repeat(c, c.text(1)?, c.count(0)?).map(Value::string)),
    fixed("trunc", 2, trunc),
    fixed("substr", 3, substr),
    fixed("abbrev", 2, |c| Ok(Value::string(abbreviate(c.text(1)?, 0, c.int(0)?)))),
    fixed("abbrevboth", 3, |c| Ok(Value::string(abbreviate(c.text(2)?, c.int(0)?, c.int(1)?)))),
    fixed("wrap", 2, |c| wrap(c, c.text(1)?, b"\n", false)),
    fixed("wrapWith", 3, |c| wrap(c, c.text(2)?, if c.text(1)?.is_empty() { b"\n" } else { c.text(1)? }, true)),
    fixed("indent", 2, |c| indent(c, 1)),
    fixed("nindent", 2, |c| indent(c, 0)),
    fixed("replace", 3, replace),
    fixed("plural", 3, |c| Ok(Value::String([c.text(0)?, c.text(1)?][usize::from(c.int(2)? != 1)].clone()))),
    variadic("quote", 0, |c| c.join(present(c.arguments).map(|value| quote(c, value)), b" ")),
    variadic("squote", 0, |c| {
        let quoted = |value| Ok([b"'", &*crate::format::display(value, c.budget())?, b"'"].concat());
        c.join(present(c.arguments).map(quoted), b" ")
    }),
    variadic("cat", 0, |c| c.join(present(c.arguments).map(|value| crate::format::display(value, c.budget())), b" ")),
    fixed("join", 2, |c| c.join(texts(c, c.value(1))?.into_iter().map(Ok), c.text(0)?)),
    fixed("splitList", 2, |c| c.strings(split(c.text(1)?, c.text(0)?, usize::MAX))),
    fixed("split", 2, |c| numbered(c, split(c.text(1)?, c.text(0)?, usize::MAX))),
    fixed("splitn", 3, |c| numbered(c, split(c.text(2)?, c.text(0)?, c.int(1)?.try_into().unwrap_or(usize::MAX)))),
];

fn present(values: &[Value]) -> impl Iterator<Item = &Value> {
    values.iter().filter(|value| !value.is_nil())
}

fn texts(call: &Call, value: &Value) -> Result<Vec<Text>> {
    let items = match value {
        Value::List(list) => list,
        other => std::slice::from_ref(other),
    };
    present(items).map(|item| call.budget().step().and_then(|()| call.stringify(item))).collect()
}

fn string_list(texts: Vec<Text>) -> Value {
    Value::List(List::new(Element::String, texts.into_iter().map(Value::String).collect()))
}

fn sort_alpha(call: &Call) -> Result<Value> {
    let Value::List(_) = call.value(0) else { return Ok(string_list(vec![call.stringify(call.value(0))?])) };
    let mut texts = texts(call, call.value(0))?;
    // A sort cannot be interrupted, and one long string can be in the list many times at no cost in memory.
    call.budget().spend(texts.iter().map(|text| text.len() / 64).sum())?;
    texts.sort();
    Ok(string_list(texts))
}

fn quote(call: &Call, value: &Value) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    push_quoted(&mut out, &call.stringify(value)?, b'"', false, call.budget()).map(|()| out)
}

fn trim(text: &[u8], is_cut: impl Fn(char) -> bool) -> Value {
    let (mut start, mut end, mut at) = (None, 0, 0);
    for unit in units(text) {
        let next = at + unit.map_or(1, char::len_utf8);
        if !unit.is_ok_and(&is_cut) {
            start.get_or_insert(at);
            end = next;
        }
        at = next;
    }
    Value::string(&text[start.unwrap_or(0)..end])
}

fn repeat(call: &Call, text: &[u8], count: usize) -> Result<Vec<u8>> {
    call.budget().room_for(text.len().saturating_mul(count))?;
    Ok(if text.is_empty() { Vec::new() } else { text.repeat(count) })
}

fn trunc(call: &Call) -> Result<Value> {
    let (count, text) = (call.int(0)?, call.text(1)?);
    let kept = text.len().min(count.unsigned_abs() as usize);
    Ok(Value::string(if count < 0 { &text[text.len() - kept..] } else { &text[..kept] }))
}

fn substr(call: &Call) -> Result<Value> {
    let (start, end, text) = (call.int(0)?, call.int(1)?, call.text(2)?);
    let part = match (usize::try_from(start), usize::try_from(end)) {
        (Ok(start), end) => text.get(start..end.unwrap_or(usize::MAX).min(text.len())),
        (Err(_), end) => end.ok().and_then(|end| text.get(..end)),
    };
    part.map(Value::string).ok_or_else(|| fault("the positions are out of range"))
}

/// At most `width` bytes that include the one at `offset`, with `...` for what is left out.
fn abbreviate(text: &[u8], offset: i64, width: i64) -> Vec<u8> {
    if width < if offset > 0 { 7 } else { 4 } || text.len() as i64 <= width {
        return text.to_vec();
    }
    let room = width as usize - 3;
    match (offset.max(0) as usize).min(text.len() - room) {
        0..=4 => [&text[..room], b"..."].concat(),
        offset => [b"...".to_vec(), abbreviate(&text[offset..], 0, room as i64)].concat(),
    }
}

fn wrap(call: &Call, text: &[u8], line_break: &[u8], cuts_words: bool) -> Result<Value> {
    let width = call.int(0)?.max(1) as usize;
    let mut unread = Some(text);
    let lines = std::iter::from_fn(|| {
        let mut rest = unread.take()?;
        while rest.len() > width && rest[0] == b' ' {
            rest = &rest[1..];
        }
        let Some(window) = rest.get(..=width) else { return Some(rest) };
        let (end, next) = match memchr::memrchr(b' ', window) {
            None if cuts_words => (width, width),
            space => match space.or_else(|| memchr::memchr(b' ', rest)) {
                Some(space) => (space, space + 1),
                None => return Some(rest),
            },
        };
        unread = Some(&rest[next..]);
        Some(&rest[..end])
    });
    call.join(lines.map(Ok), line_break)
}

/// Indents after a new line, and then drops `skipped` bytes from the front.
fn indent(call: &Call, skipped: usize) -> Result<Value> {
    let (padding, text) = (repeat(call, b" ", call.count(0)?)?, call.text(1)?);
    let lines = memchr::memchr_iter(b'\n', text).count() + 1;
    call.budget().room_for(padding.len().saturating_mul(lines).saturating_add(text.len()))?;
    let mut out = Vec::new();
    for line in text.split(|byte| *byte == b'\n') {
        out.push(b'\n');
        out.extend_from_slice(&padding);
        out.extend_from_slice(line);
    }
    out.drain(..skipped);
    Ok(Value::string(out))
}

fn replace(call: &Call) -> Result<Value> {
    let (old, new, text) = (call.text(0)?, call.text(1)?, call.text(2)?);
    let parts = split(text, old, usize::MAX);
    match old.is_empty() {
        true => call.join(once(&b""[..]).chain(parts).chain(once(&b""[..])).map(Ok), new),
        false => call.join(parts.map(Ok), new),
    }
}

/// At most `most` parts. An empty separator splits into characters.
fn split<'a>(text: &'a [u8], separator: &'a [u8], most: usize) -> impl Iterator<Item = &'a [u8]> {
    let finder = memmem::Finder::new(separator);
    let mut unread = Some(text);
    (1..=most).map_while(move |number| {
        let rest = unread.take()?;
        let end = if separator.is_empty() { Some(first_char(rest)?.1) } else { finder.find(rest) };
        let Some(end) = end.filter(|_| number < most) else { return Some(rest) };
        unread = Some(&rest[end + separator.len()..]);
        Some(&rest[..end])
    })
}

fn numbered<'a>(call: &Call, parts: impl Iterator<Item = &'a [u8]>) -> Result<Value> {
    let map = Map::new(MapType::Strings);
    for (index, part) in parts.enumerate() {
        call.budget().step()?;
        map.insert(Text::new(format!("_{index}")), Value::string(part));
    }
    Ok(Value::Map(map))
}
