//! JSON and YAML.

use serde_json::Value as Json;

use super::{Call, Function, fixed};
use crate::error::{Result, fault};
use crate::json::{self, Style};
use crate::value::{Element, List, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("toJson mustToJson", 1, |c| to_json(c, Style::Compact)),
    fixed("toPrettyJson mustToPrettyJson", 1, |c| to_json(c, Style::Pretty)),
    fixed("toRawJson mustToRawJson", 1, |c| to_json(c, Style::Raw)),
    fixed("toYaml mustToYaml", 1, |c| to_yaml(c.value(0), c)),
    fixed("fromJson mustFromJson", 1, from_json),
    fixed("fromYaml mustFromYaml", 1, from_yaml),
    fixed("fromJsonArray mustFromJsonArray", 1, |c| only_list(from_json(c)?)),
    fixed("fromYamlArray mustFromYamlArray", 1, |c| only_list(from_yaml(c)?)),
];

fn to_json(call: &Call, style: Style) -> Result<Value> {
    json::encode(call.value(0), style, call.budget()).map(Value::string)
}

/// By way of JSON text, as in Go, which is what turns the float 1e6 into `1000000`.
pub(super) fn to_yaml(value: &Value, call: &Call) -> Result<Value> {
    let text = json::encode(value, Style::Pretty, call.budget())?;
    let _tree = json::charge_for_tree(&text, call.budget())?;
    let tree = serde_json::from_slice(&text).map_err(|_| fault("the value is nested too deeply"))?;
    call.budget().room_for(indentation_inside_strings(&tree, 1))?;
    let yaml = tidewright_yaml::to_string(&tree);
    if call.is_exact() {
        super::exact::check_written(&tree)?;
    }
    Ok(yaml.strip_suffix('\n').unwrap_or(&yaml).into())
}

/// YAML may start a new, indented line at every space and line break of a string.
fn indentation_inside_strings(tree: &Json, depth: usize) -> usize {
    let of_text = |text: &str| text.chars().filter(|char| char.is_whitespace()).count() * 2 * depth;
    let of_item = |item| indentation_inside_strings(item, depth + 1);
    match tree {
        Json::String(text) => of_text(text),
        Json::Array(items) => items.iter().map(of_item).sum(),
        Json::Object(entries) => entries.iter().map(|(key, item)| of_text(key) + of_item(item)).sum(),
        _ => 0,
    }
}

fn from_json(call: &Call) -> Result<Value> {
    let text = call.str(0)?;
    let _tree = json::charge_for_tree(text.as_bytes(), call.budget())?;
    match serde_json::from_str(&text) {
        Ok(tree) => Ok(Value::from_json(&tree)),
        Err(error) => Err(fault(format!("the text is not JSON (line {}, column {})", error.line(), error.column()))),
    }
}

fn from_yaml(call: &Call) -> Result<Value> {
    let text = call.text(0)?;
    let _tree = json::charge_for_tree(text, call.budget())?;
    match if call.is_exact() { tidewright_yaml::value_of_string(&call.str(0)?) } else { tidewright_yaml::value(text) } {
        Ok(tree) => Ok(Value::from_json(&tree)),
        Err(error) => Err(fault(format!("the text is not YAML: {error}"))),
    }
}

fn only_list(value: Value) -> Result<Value> {
    match value {
        Value::Nil => Ok(Value::List(List::nil(Element::Any))),
        Value::List(_) => Ok(value),
        other => Err(fault(format!("the text holds {}, not a list", other.type_name()))),
    }
}
