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
const READERS_OF_FLOATS: [&str; 11] =
    ["add1f", "addf", "ceil", "divf", "float64", "floor", "maxf", "minf", "mulf", "round", "subf"];
/// Helm writes YAML by reading JSON as YAML, which has no room for a longer key.
const LONGEST_KEY: usize = 160;
/// From here on, what Go makes of a float as an integer depends on the processor.
const INTEGER_LIMIT: f64 = i64::MAX as f64;

pub(super) fn exists(name: &str, exists_here: bool) -> bool {
    ONLY_IN_HELM.contains(&name) || exists_here && !ONLY_HERE.contains(&name) && !name.starts_with("bitwise")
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
        ("toStrings", list @ Value::List(items)) if items.element() == Element::String => Ok(list.clone()),
        ("round", _) if !is_plain_rounding(call) => Err(may_differ("this way of rounding")),
        ("regexReplaceAll" | "mustRegexReplaceAll", _) if !is_plain_replacement(&call.str(2)?) => {
            Err(may_differ("this replacement"))
        }
        ("index", Value::Map(files)) if files.map_type() == MapType::Files && files.get(call.text(1)?).is_none() => {
            Err(may_differ("a missing file"))
        }
        ("deepCopy" | "mustDeepCopy", Value::Nil) => Err(may_differ("nil")),
        ("fromYaml" | "fromYamlArray" | "fromJson" | "fromJsonArray" | "mustFromJson", _) => read(name, function, call),
        _ => (function.body)(call),
    }
}

fn is_safe_argument(function: &str, argument: &Value) -> bool {
    match argument {
        Value::Float(_) if CARRIERS.contains(&function) => true,
        Value::Float(number) => number.abs() < INTEGER_LIMIT && number.to_bits() != (-0.0_f64).to_bits(),
        // Go also reads floats in hexadecimal, and NaN only without a sign.
        Value::String(text) if READERS_OF_FLOATS.contains(&function) => !text.iter().any(|byte| b"nNpP".contains(byte)),
        Value::Bytes(_) => matches!(function, "len" | "toString") || CARRIERS.contains(&function),
        // A struct that is passed by value loses the methods of its pointer.
        Value::Record(record) if record.is_partial => record.type_name.starts_with('*') && CARRIERS.contains(&function),
        Value::Record(_) => matches!(function, "default" | "print" | "printf" | "toString"),
        _ => true,
    }
}

/// Powers of ten are exact up to the 22nd.
fn is_plain_rounding(call: &Call) -> bool {
    call.int(1).is_ok_and(|places| (0..=22).contains(&places))
        && call.arguments.iter().skip(2).all(|threshold| matches!(threshold, Value::Float(_)))
}

/// The two libraries part where a `$` is followed by anything but another, a number or a simple name.
fn is_plain_replacement(text: &str) -> bool {
    let is_word = |char: char| char.is_ascii_alphanumeric() || char == '_';
    let is_name = |name: &str| {
        !name.is_empty() && name.len() < 9 && name.chars().all(is_word) && (name == "0" || !name.starts_with('0'))
    };
    text.split("$$").flat_map(|part| part.split('$').skip(1)).all(|rest| match rest.strip_prefix('{') {
        Some(braced) => braced.split_once('}').is_some_and(|(name, _)| is_name(name)),
        None => {
            let after = rest.trim_start_matches(is_word);
            after.chars().next().is_none_or(|next| next.is_ascii())
                && (after == rest || is_name(&rest[..rest.len() - after.len()]))
        }
    })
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

/// Helm reads its own JSON as YAML before it writes. That refuses some characters, and takes others for line breaks.
pub(super) fn check_written(tree: &serde_json::Value) -> Result<()> {
    use serde_json::Value::{Array, Object, String};
    let is_odd = |text: &str| {
        text.contains(|char| {
            matches!(char, '\x7f'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        })
    };
    match tree {
        String(text) if is_odd(text) => Err(may_differ("an unusual character")),
        Object(entries) if entries.keys().any(|key| key == "<<" || key.len() > LONGEST_KEY || is_odd(key)) => {
            Err(may_differ("an unusual key"))
        }
        Object(entries) => entries.values().try_for_each(check_written),
        Array(items) => items.iter().try_for_each(check_written),
        _ => Ok(()),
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
