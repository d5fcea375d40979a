//! Which subcharts take part, and under what names.

use std::collections::HashSet;

use serde_json::Value;

use super::doubt::{Result, doubt, ensure};
use super::layers::{self, Table};
use super::metadata::{Dependency, is_within};
use super::tree::{Chart, GLOBAL};

/// Leaves the enabled subcharts, each under its alias, and gives the values that the templates see.
pub fn resolve(chart: &mut Chart, given: &Table) -> Result<Table> {
    let has_own_tags = |it: &Chart| it.all(String::new()).iter().any(|(_, it)| it.defaults.contains_key("tags"));
    let has_tagged_grandchild = |it: &Chart| it.metadata.dependencies.iter().any(|it| !it.tags.is_empty());
    let is_unclear = chart.subcharts.iter().any(|it| has_own_tags(it) && has_tagged_grandchild(it));
    ensure(!is_unclear, "a subchart sets tags for its own subcharts")?;
    select(chart, given, &[])?;
    layers::inherit_defaults(chart)?;
    layers::over_defaults(chart, given)
}

/// `values` are those of the root, and `path` leads from there to this chart's.
fn select(chart: &mut Chart, values: &Table, path: &[&str]) -> Result<()> {
    apply_aliases(chart)?;
    if chart.metadata.dependencies.is_empty() {
        return Ok(());
    }
    let values = layers::over_defaults(chart, values)?;
    let disabled = chart.metadata.dependencies.extract_if(.., |it| !is_enabled(it, &values, path));
    let disabled: Vec<_> = disabled.collect();
    chart.subcharts.retain(|subchart| !disabled.iter().any(|it| it.known_as() == subchart.name()));
    for subchart in &mut chart.subcharts {
        let name = subchart.name().to_owned();
        select(subchart, &values, &[path, &[&name]].concat())?;
    }
    Ok(())
}

fn apply_aliases(chart: &mut Chart) -> Result<()> {
    let (listed, present) = (&chart.metadata.dependencies, std::mem::take(&mut chart.subcharts));
    for dependency in listed {
        let mut namesakes = present.iter().filter(|it| it.name() == dependency.name);
        let only = namesakes.next().filter(|_| namesakes.next().is_none());
        let fitting = only.filter(|it| is_within(&it.metadata.version, &dependency.version));
        let mut subchart = fitting.ok_or_else(|| doubt("a dependency is missing, or of another version"))?.clone();
        dependency.known_as().clone_into(&mut subchart.metadata.name);
        chart.subcharts.push(subchart);
    }
    for unlisted in present.into_iter().filter(|subchart| !listed.iter().any(|it| it.name == subchart.name())) {
        let is_leaf = unlisted.subcharts.is_empty() && unlisted.metadata.dependencies.is_empty();
        ensure(is_leaf, "a subchart that is not listed has subcharts")?;
        chart.subcharts.push(unlisted);
    }
    let names: HashSet<_> = chart.subcharts.iter().map(Chart::name).chain([GLOBAL]).collect();
    ensure(names.len() > chart.subcharts.len(), "two subcharts have one name")
}

/// The first condition that leads to a boolean decides. Without one, a single tag that is on outweighs all that are off.
fn is_enabled(dependency: &Dependency, values: &Table, path: &[&str]) -> bool {
    let flag = |keys: Vec<&str>| {
        let (first, rest) = keys.split_first()?;
        rest.iter().try_fold(values.get(*first)?, |table, key| table.get(key)).and_then(Value::as_bool)
    };
    let condition = dependency.condition.replace(char::is_whitespace, " ");
    let mut conditions = condition.trim().split(',').filter(|it| !it.is_empty());
    let decided = conditions.find_map(|it| flag(path.iter().copied().chain(it.split('.')).collect()));
    decided.or_else(|| dependency.tags.iter().filter_map(|tag| flag(vec!["tags", tag])).max()).unwrap_or(true)
}
