//! Defaults, failures and questions about types.

use super::{Call, Function, fixed, variadic};
use crate::budget::Budget;
use crate::error::{Error, Result, fault};
use crate::value::{List, Map, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    variadic("default", 1, |c| Ok(c.value(usize::from(c.value(1).is_true())).clone())),
    fixed("empty", 1, |c| Ok((!c.value(0).is_true()).into())),
    variadic("coalesce", 0, |c| Ok(c.arguments.iter().find(|value| value.is_true()).cloned().unwrap_or_default())),
    variadic("all", 0, |c| Ok(c.arguments.iter().all(Value::is_true).into())),
    variadic("any", 0, |c| Ok(c.arguments.iter().any(Value::is_true).into())),
    fixed("ternary", 3, |c| match c.value(2) {
        Value::Bool(first) => Ok(c.value(usize::from(!first)).clone()),
        _ => Err(c.wrong_type(2, "a bool")),
    }),
    fixed("fail", 1, |c| Err(authors_error(&c.str(0)?))),
    fixed("required", 2, required),
    fixed("typeOf", 1, |c| Ok(c.value(0).type_name().into())),
    fixed("typeIs", 2, |c| Ok((c.str(0)? == c.value(1).type_name()).into())),
    fixed("typeIsLike", 2, |c| {
        let (wanted, name) = (c.str(0)?, c.value(1).type_name());
        Ok((wanted == name || Some(&*wanted) == name.strip_prefix('*')).into())
    }),
    fixed("kindOf", 1, |c| Ok(kind(c.value(0)).into())),
    fixed("kindIs", 2, |c| Ok((c.str(0)? == kind(c.value(1))).into())),
    fixed("deepEqual", 2, |c| deep_equal(c.value(0), c.value(1), c.budget(), 0).map(Value::Bool)),
    fixed("deepCopy mustDeepCopy", 1, |c| deep_copy(c.value(0), c.budget(), 0)),
];

/// The message ends up in a status, so its length is not the author's to choose.
fn authors_error(message: &str) -> Error {
    fault(message.chars().take(4096).collect::<String>())
}

fn required(call: &Call) -> Result<Value> {
    let (message, value) = (call.str(0)?, call.value(1));
    if value.is_nil() || matches!(value, Value::String(text) if text.is_empty()) {
        return Err(authors_error(&message));
    }
    Ok(value.clone())
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Nil => "invalid",
        Value::List(_) | Value::Bytes(_) => "slice",
        Value::Map(_) => "map",
        Value::Record(record) if record.type_name.starts_with('*') => "ptr",
        Value::Record(_) => "struct",
        scalar => scalar.type_name(),
    }
}

pub(super) fn deep_equal(left: &Value, right: &Value, budget: &Budget, depth: usize) -> Result<bool> {
    budget.visit(depth)?;
    let all = |pairs: &mut dyn Iterator<Item = (&Value, &Value)>| {
        let mut verdicts = pairs.map(|(left, right)| deep_equal(left, right, budget, depth + 1));
        verdicts.find(|verdict| *verdict != Ok(true)).unwrap_or(Ok(true))
    };
    if left.type_name() != right.type_name() {
        return Ok(false);
    }
    Ok(match (left, right) {
        (Value::Bool(left), Value::Bool(right)) => left == right,
        (Value::Float(left), Value::Float(right)) => left == right,
        (Value::List(left), Value::List(right)) => {
            (left.len(), left.is_nil()) == (right.len(), right.is_nil()) && all(&mut left.iter().zip(right.iter()))?
        }
        (Value::Map(left), Value::Map(right)) if left.is(right) || left.len() != right.len() => left.is(right),
        (Value::Map(left), Value::Map(right)) => {
            let _snapshots = (left.charge_snapshot(), right.charge_snapshot());
            let (left, right) = (left.entries(), right.entries());
            left.iter().zip(&right).all(|(left, right)| left.0 == right.0)
                && all(&mut left.iter().zip(&right).map(|(left, right)| (&left.1, &right.1)))?
        }
        (Value::Record(left), Value::Record(right)) => {
            left.fields.len() == right.fields.len()
                && all(&mut left.fields.iter().zip(&right.fields).map(|(left, right)| (&left.1, &right.1)))?
        }
        _ => left.as_integer() == right.as_integer() && left.as_bytes() == right.as_bytes(),
    })
}

fn deep_copy(value: &Value, budget: &Budget, depth: usize) -> Result<Value> {
    budget.visit(depth)?;
    Ok(match value {
        Value::List(list) if !list.is_empty() => {
            let _unfinished = crate::budget::Charge::new(size_of_val::<[Value]>(list));
            let items = list.iter().map(|item| deep_copy(item, budget, depth + 1)).collect::<Result<_>>()?;
            Value::List(List::new(list.element(), items))
        }
        Value::Map(map) => {
            let (copy, _snapshot) = (Map::new(map.map_type()), map.charge_snapshot());
            for (key, item) in map.entries() {
                copy.insert(key, deep_copy(&item, budget, depth + 1)?);
            }
            Value::Map(copy)
        }
        immutable => immutable.clone(),
    })
}
