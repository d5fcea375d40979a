//! Between JSON and the interpreter's values.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use cel::objects::OptionalValue;
use serde_json::{Value, json};

/// The library's own conversion makes positive integers unsigned, and `size + 1` would fail.
pub(crate) fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => cel::Value::Bool(*flag),
        Value::Number(number) => {
            number.as_i64().map_or(cel::Value::Float(number.as_f64().unwrap_or_default()), cel::Value::Int)
        }
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key.clone(), to_cel(it))).collect::<HashMap<_, _>>().into()
        }
    }
}

pub(crate) fn to_json(value: &cel::Value) -> Result<Value, String> {
    use cel::Value as Cel;
    Ok(match value {
        Cel::Null => Value::Null,
        Cel::Bool(flag) => json!(flag),
        Cel::Int(number) => json!(number),
        Cel::UInt(number) => json!(number),
        Cel::Float(number) if number.is_finite() => json!(number),
        Cel::String(text) => json!(text.as_str()),
        Cel::Bytes(bytes) => json!(BASE64_STANDARD.encode(bytes.as_slice())),
        Cel::List(items) => items.iter().map(to_json).collect::<Result<_, _>>()?,
        Cel::Map(map) => {
            map.map.iter().map(|(key, it)| Ok((key.to_string(), to_json(it)?))).collect::<Result<_, String>>()?
        }
        other => match <&OptionalValue>::try_from(other) {
            Ok(optional) => optional.value().map_or(Ok(Value::Null), to_json)?,
            Err(_) => return Err("the result has no JSON form".into()),
        },
    })
}
