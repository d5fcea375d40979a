//! How given values, a chart's defaults and its parent's globals become the values that its templates see.

use serde_json::{Map, Value};

use super::doubt::{Result, doubt, ensure};
use super::tree::{Chart, GLOBAL};

pub type Table = Map<String, Value>;

#[derive(Clone, Copy, PartialEq)]
enum Nulls {
    /// They are passed on, for a later layer to act on.
    Keep,
    /// A given `null` takes a default away, and itself with it. A default that is `null` is none.
    Erase,
}

impl Nulls {
    fn admitted(self, default: &Value) -> Option<Value> {
        match default {
            Value::Null if self == Self::Erase => None,
            Value::Object(all) => {
                Some(all.iter().filter_map(|(key, it)| Some((key.clone(), self.admitted(it)?))).collect())
            }
            _ => Some(default.clone()),
        }
    }
}

pub fn over_defaults(chart: &Chart, given: &Table) -> Result<Table> {
    let mut values = given.clone();
    complete(&mut values, chart, Nulls::Erase).map(|()| values)
}

/// A chart that lists dependencies has their defaults among its own.
pub fn inherit_defaults(chart: &mut Chart) -> Result<()> {
    chart.subcharts.iter_mut().try_for_each(inherit_defaults)?;
    if !chart.metadata.dependencies.is_empty() {
        let mut defaults = Table::new();
        complete(&mut defaults, chart, Nulls::Keep)?;
        chart.defaults = defaults;
    }
    Ok(())
}

fn complete(values: &mut Table, chart: &Chart, nulls: Nulls) -> Result<()> {
    for (key, default) in &chart.defaults {
        let is_subchart = chart.subcharts.iter().any(|it| it.name() == key);
        match (values.get_mut(key), default) {
            (Some(Value::Null), _) if nulls == Nulls::Erase => drop(values.remove(key)),
            (Some(Value::Object(given)), Value::Object(default)) => {
                fill(given, default, if is_subchart { Nulls::Keep } else { nulls });
            }
            (Some(_), _) => {}
            (None, _) => values.extend(nulls.admitted(default).map(|default| (key.clone(), default))),
        }
    }
    for subchart in &chart.subcharts {
        let not_a_map = || doubt("the values of a subchart, or the globals, are not a map");
        let globals = values.get(GLOBAL).map_or(Some(Table::new()), |it| it.as_object().cloned());
        let globals = globals.ok_or_else(not_a_map)?;
        let own = table_at(values, subchart.name()).ok_or_else(not_a_map)?;
        impose(table_at(own, GLOBAL).ok_or_else(not_a_map)?, &globals)?;
        complete(own, subchart, nulls)?;
        ensure(leaves_shared_alone(&own[GLOBAL], &globals), "a subchart adds to a table of its parent's globals")?;
    }
    Ok(())
}

fn table_at<'a>(values: &'a mut Table, key: &str) -> Option<&'a mut Table> {
    values.entry(key).or_insert_with(|| Table::new().into()).as_object_mut()
}

fn fill(given: &mut Table, defaults: &Table, nulls: Nulls) {
    for (key, default) in defaults {
        match (given.get_mut(key), default) {
            (Some(Value::Null), default) if nulls == Nulls::Erase && !default.is_null() => drop(given.remove(key)),
            (Some(Value::Object(given)), Value::Object(default)) => fill(given, default, nulls),
            (Some(_), _) => {}
            (None, _) => given.extend(nulls.admitted(default).map(|default| (key.clone(), default))),
        }
    }
}

fn impose(own: &mut Table, parents: &Table) -> Result<()> {
    for (key, imposed) in parents {
        let mut imposed = imposed.clone();
        match (&mut imposed, own.get(key)) {
            (Value::Object(imposed), Some(Value::Object(own))) => fill(imposed, own, Nulls::Keep),
            (Value::Object(_), Some(_)) | (_, Some(Value::Object(_))) => return Err(doubt("a global has two types")),
            _ => {}
        }
        own.insert(key.clone(), imposed);
    }
    Ok(())
}

/// From the third level on, Helm's subcharts share the tables of their parent's globals, so a change would reach the
/// parent and the other subcharts.
fn leaves_shared_alone(own: &Value, parents: &Table) -> bool {
    let tables = parents.iter().filter_map(|(key, it)| Some((key, it.as_object()?)));
    let mut inner = tables.flat_map(|(key, table)| table.iter().map(move |(inner, it)| (&own[key][inner], it)));
    inner.all(|(own, parents)| !parents.is_object() || own == parents)
}
