//! Maps. `set`, `unset` and the merges change their first argument in place.

use super::{Call, Function, fixed, variadic};
use crate::error::{Result, fault};
use crate::value::{Element, List, Map, MapType, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    variadic("dict", 0, dict),
    fixed("get", 2, |c| Ok(c.map(0)?.get(c.text(1)?).unwrap_or_else(|| "".into()))),
    fixed("hasKey", 2, |c| Ok(c.map(0)?.get(c.text(1)?).is_some().into())),
    fixed("set", 3, |c| {
        let map = if c.value(0).is_nil() { Err(c.wrong_type(0, "a map")) } else { c.map(0) }?;
        c.context.insert(&map, c.text(1)?.clone(), c.value(2).clone());
        Ok(Value::Map(map))
    }),
    fixed("unset", 2, |c| {
        let map = c.map(0)?;
        map.remove(c.text(1)?);
        Ok(Value::Map(map))
    }),
    variadic("pluck", 1, |c| {
        let key = c.text(0)?;
        Ok(Value::list(maps(c, 1)?.iter().filter_map(|map| map.get(key)).collect()))
    }),
    variadic("keys", 0, |c| {
        let keys = maps(c, 0)?.into_iter().flat_map(|map| map.entries()).map(|(key, _)| Ok(Value::String(key)));
        Ok(Value::List(List::new(Element::String, c.collect(keys)?)))
    }),
    fixed("values", 1, |c| c.collect(c.map(0)?.entries().into_iter().map(|(_, value)| Ok(value))).map(Value::list)),
    variadic("pick", 1, pick),
    variadic("omit", 1, omit),
    variadic("dig", 3, dig),
    variadic("merge mustMerge", 1, |c| merge_all(c, false)),
    variadic("mergeOverwrite mustMergeOverwrite", 1, |c| merge_all(c, true)),
];

fn maps(call: &Call, from: usize) -> Result<Vec<Map>> {
    (from..call.arguments.len()).map(|index| call.budget().step().and_then(|()| call.map(index))).collect()
}

fn dict(call: &Call) -> Result<Value> {
    let map = Map::new(MapType::Any);
    for pair in call.arguments.chunks(2) {
        call.budget().step()?;
        map.insert(call.stringify(&pair[0])?, pair.get(1).cloned().unwrap_or_else(|| "".into()));
    }
    Ok(Value::Map(map))
}

fn pick(call: &Call) -> Result<Value> {
    let (source, picked) = (call.map(0)?, Map::new(MapType::Any));
    for index in 1..call.arguments.len() {
        call.budget().step()?;
        if let Some(value) = source.get(call.text(index)?) {
            picked.insert(call.text(index)?.clone(), value);
        }
    }
    Ok(Value::Map(picked))
}

fn omit(call: &Call) -> Result<Value> {
    let rest = Map::new(MapType::Any);
    for (key, value) in call.map(0)?.entries() {
        call.budget().step()?;
        rest.insert(key, value);
    }
    for index in 1..call.arguments.len() {
        call.budget().step()?;
        rest.remove(call.text(index)?);
    }
    Ok(Value::Map(rest))
}

fn dig(call: &Call) -> Result<Value> {
    let keys = call.arguments.len() - 2;
    let mut found = call.value(keys + 1).clone();
    for index in 0..keys {
        call.budget().step()?;
        let map = match found {
            Value::Map(map) if map.map_type() == MapType::Any || !call.is_exact() => map,
            _ => return Err(fault(format!("key {} is looked up in {}, not in a map", index + 1, found.type_name()))),
        };
        match map.get(call.text(index)?) {
            Some(value) => found = value,
            None => return Ok(call.value(keys).clone()),
        }
    }
    Ok(found)
}

fn merge_all(call: &Call, overwrite: bool) -> Result<Value> {
    let target = call.map(0)?;
    for source in maps(call, 1)? {
        merge(call, &target, &source, overwrite, 0)?;
    }
    Ok(Value::Map(target))
}

/// Without `overwrite` the target's value stays unless it is empty; `false` and 0 count as empty. What is taken
/// over is shared with the source and not copied.
fn merge(call: &Call, target: &Map, source: &Map, overwrite: bool, depth: usize) -> Result<()> {
    if target.is(source) {
        return Ok(());
    }
    let _snapshot = source.charge_snapshot();
    for (key, offered) in source.entries() {
        call.budget().visit(depth)?;
        let present = target.get(&key).unwrap_or_default();
        if call.is_exact() {
            super::exact::check_merge(&present, &offered)?;
        }
        let replaces = match (&present, &offered) {
            (Value::Map(inner), Value::Map(inner_source)) => {
                merge(call, inner, inner_source, overwrite, depth + 1)?;
                !present.is_true()
            }
            (_, Value::Nil) => overwrite,
            _ => overwrite || !present.is_true(),
        };
        if replaces {
            call.context.insert(target, key, offered);
        }
    }
    Ok(())
}
