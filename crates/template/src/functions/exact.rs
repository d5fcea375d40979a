//! What is refused, or answered otherwise, while the engine stands in for Helm.

use super::{Call, Function, certificates, crypto, dates};
use crate::error::{Error, Result, fault};
use crate::value::{Element, MapType, Value};

const ONLY_IN_HELM: [&str; 6] = ["derivePassword", "fromToml", "getHostByName", "mustToToml", "toToml", "toYamlPretty"];
const ONLY_HERE: [&str; 5] =
    ["formatIPv4Address", "mustFromJsonArray", "mustFromYaml", "mustFromYamlArray", "parseIPv4Address"];
/// Helm's dates are in the machine's zone, and its certificates and hashes are made by another library.
const LEFT_TO_HELM: [&[Function]; 3] = [certificates::FUNCTIONS, crypto::FUNCTIONS, dates::FUNCTIONS];
/// These take a value whole, whatever its type.
const CARRIERS: [&str; 9] = ["coalesce", "default", "dict", "empty", "list", "not", "required", "set", "ternary"];
/// From here on, what Go makes of a float as an integer depends on the processor.
const INTEGER_LIMIT: f64 = i64::MAX as f64;

/// An unknown name fails a whole file, even in a branch that is not taken.
pub(crate) fn exists(name: &str) -> bool {
    ONLY_IN_HELM.contains(&name) || super::exists(name) && !ONLY_HERE.contains(&name) && !name.starts_with("bitwise")
}

fn may_differ(what: &str) -> Error {
    fault(format!("Helm may give another result for {what}"))
}

pub(super) fn invoke(name: &str, function: &Function, call: &Call) -> Result<Value> {
    if LEFT_TO_HELM.iter().copied().flatten().any(|left| left.names == function.names) {
        return Err(may_differ("this function"));
    } else if let Some(odd) = call.arguments.iter().find(|argument| !is_safe_argument(name, argument)) {
        return Err(may_differ(&format!("this {}", odd.type_name())));
    }
    match (name, call.value(0)) {
        ("sortAlpha", Value::List(list))
            if list.element() == Element::String && list.is_shared() && !list.is_sorted_by_key(Value::as_bytes) =>
        {
            Err(may_differ("a list that it would sort in place"))
        }
        ("deepCopy" | "mustDeepCopy", Value::Nil) => Err(may_differ("nil")),
        ("fromYaml" | "fromYamlArray" | "fromJson" | "fromJsonArray" | "mustFromJson", _) => read(name, function, call),
        _ => (function.body)(call),
    }
}

fn is_safe_argument(function: &str, argument: &Value) -> bool {
    match argument {
        Value::Float(number) => number.abs() < INTEGER_LIMIT || CARRIERS.contains(&function),
        Value::Bytes(_) => matches!(function, "len" | "toString") || CARRIERS.contains(&function),
        // A struct that is passed by value loses the methods of its pointer.
        Value::Record(record) if record.is_partial => record.type_name.starts_with('*') && CARRIERS.contains(&function),
        Value::Record(_) => matches!(function, "print" | "printf" | "toString") || CARRIERS.contains(&function),
        _ => true,
    }
}

/// Helm reads a map or a list, as the name says, and returns the text of the error for anything else.
fn read(name: &str, function: &Function, call: &Call) -> Result<Value> {
    let (text, is_yaml, value) = (call.str(0)?, name.contains("Yaml"), (function.body)(call)?);
    if is_yaml && (!is_plain_document(&text) || may_end_within_a_block(&text, &value)) {
        return Err(may_differ("the layout of this text"));
    }
    match (value, name.ends_with("Array")) {
        (map @ Value::Map(_), false) => Ok(map),
        (Value::Nil, false) if is_yaml => Ok(Value::map::<&str>([])),
        (Value::List(list), true) if !list.is_nil() => Ok(Value::List(list)),
        (other, _) => Err(may_differ(&format!("a text that holds {}", other.type_name()))),
    }
}

fn is_plain_document(text: &str) -> bool {
    let body = text.trim_start_matches('\n');
    let is_odd = |line: &str| ["---", "...", "%"].iter().any(|mark| line.starts_with(mark));
    !body.strip_prefix("---\n").unwrap_or(body).lines().any(is_odd)
        && !text.contains(|char: char| {
            char.is_control() && char != '\n' || matches!(char, '\u{feff}' | '\u{2028}' | '\u{2029}')
        })
}

/// Our parser ends the last line of a block of text, and Helm's does not.
fn may_end_within_a_block(text: &str, value: &Value) -> bool {
    fn any_ends_with(value: &Value, end: &[u8]) -> bool {
        match value {
            Value::List(items) => items.iter().any(|item| any_ends_with(item, end)),
            Value::Map(map) => map.entries().iter().any(|(key, item)| key.ends_with(end) || any_ends_with(item, end)),
            other => other.as_bytes().is_some_and(|text| text.ends_with(end)),
        }
    }
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    let end = Some(last_line.trim_start_matches(' ')).filter(|end| !end.is_empty()).unwrap_or(" ");
    !last_line.is_empty()
        && (text.contains("|+") || text.contains(">+") || any_ends_with(value, format!("{end}\n").as_bytes()))
}

/// Helm takes Unicode's line breaks for such, where we write an escape.
pub(super) fn check_written(yaml: &str) -> Result<()> {
    match ["\\L", "\\N", "\\P"].iter().any(|escape| yaml.contains(escape)) {
        true => Err(may_differ("an unusual line break")),
        false => Ok(()),
    }
}

/// Go merges structs field by field, and maps of other types in ways of their own.
pub(super) fn check_merge(present: &Value, offered: &Value) -> Result<()> {
    let is_plain = |value: &Value| match value {
        Value::Map(map) => matches!(map.map_type(), MapType::Any | MapType::Values),
        Value::Record(_) | Value::Bytes(_) => false,
        _ => true,
    };
    match present.is_nil() || is_plain(present) && is_plain(offered) {
        true => Ok(()),
        false => Err(may_differ(&format!("{} merged with {}", present.type_name(), offered.type_name()))),
    }
}
