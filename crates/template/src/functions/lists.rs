//! Lists. None of these changes its argument.

use super::logic::deep_equal;
use super::numbers::to_int;
use super::{Call, Function, fixed, variadic};
use crate::error::{Result, fault};
use crate::value::{Element, List, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    variadic("list tuple", 0, |c| Ok(Value::list(c.arguments.to_vec()))),
    fixed("append push mustAppend mustPush", 2, |c| joined(c, &[c.list(0)?, &c.arguments[1..]])),
    fixed("prepend mustPrepend", 2, |c| joined(c, &[&c.arguments[1..], c.list(0)?])),
    variadic("concat", 0, concat),
    fixed("first mustFirst", 1, |c| Ok(c.list(0)?.first().cloned().unwrap_or_default())),
    fixed("last mustLast", 1, |c| Ok(c.list(0)?.last().cloned().unwrap_or_default())),
    fixed("rest mustRest", 1, |c| Ok(remainder(c.list(0)?.split_first()))),
    fixed("initial mustInitial", 1, |c| Ok(remainder(c.list(0)?.split_last()))),
    fixed("reverse mustReverse", 1, |c| Ok(Value::list(c.list(0)?.iter().rev().cloned().collect()))),
    fixed("compact mustCompact", 1, |c| keep(c, |_, item| Ok(item.is_true()))),
    fixed("uniq mustUniq", 1, |c| keep(c, |kept, item| Ok(!contains(c, kept, item)?))),
    variadic("without mustWithout", 1, |c| keep(c, |_, item| Ok(!contains(c, &c.arguments[1..], item)?))),
    fixed("has mustHas", 2, |c| Ok((!c.value(1).is_nil() && contains(c, c.list(1)?, c.value(0))?).into())),
    variadic("slice mustSlice", 1, slice),
    fixed("chunk mustChunk", 2, chunk),
];

fn joined(call: &Call, parts: &[&[Value]]) -> Result<Value> {
    call.room_for_items(parts.iter().map(|part| part.len()).sum())?;
    Ok(Value::list(parts.concat()))
}

fn concat(call: &Call) -> Result<Value> {
    let parts = (0..call.arguments.len()).map(|index| Ok(&**call.list(index)?)).collect::<Result<Vec<_>>>()?;
    if parts.iter().all(|part| part.is_empty()) {
        Ok(Value::List(List::nil(Element::Any)))
    } else {
        joined(call, &parts)
    }
}

fn remainder(split: Option<(&Value, &[Value])>) -> Value {
    split.map_or_else(|| Value::List(List::nil(Element::Any)), |(_, others)| Value::list(others.to_vec()))
}

fn keep(call: &Call, is_wanted: impl Fn(&[Value], &Value) -> Result<bool>) -> Result<Value> {
    let mut kept = Vec::new();
    for item in call.list(0)?.iter() {
        if is_wanted(&kept, item)? {
            kept.push(item.clone());
        }
    }
    Ok(Value::list(kept))
}

fn contains(call: &Call, items: &[Value], wanted: &Value) -> Result<bool> {
    for item in items {
        if deep_equal(item, wanted, call.budget(), 0)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn slice(call: &Call) -> Result<Value> {
    let list = call.list(0)?;
    if list.is_empty() {
        return Ok(Value::Nil);
    }
    let position =
        |index: usize, otherwise| call.arguments.get(index).map_or(otherwise, |value| to_int(value) as usize);
    let part =
        list.get(position(1, 0)..position(2, list.len())).ok_or_else(|| fault("the positions are out of range"))?;
    Ok(Value::List(List::part_of(list, part.to_vec())))
}

fn chunk(call: &Call) -> Result<Value> {
    let size = call.count(0)?;
    if size == 0 {
        return Err(fault("the size must be at least 1"));
    }
    let chunks = call.collect(call.list(1)?.chunks(size).map(|chunk| Ok(Value::list(chunk.to_vec()))))?;
    Ok(Value::List(List::new(Element::List, chunks)))
}
