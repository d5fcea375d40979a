//! What `.Name` selects: a map's entry, a record's field or a method.

use crate::error::{Result, fault, quote_name};
use crate::functions::{self, Call};
use crate::value::Value;

pub(crate) fn select(receiver: &Value, name: &str, call: &Call, file: Option<&str>) -> Result<Value> {
    let found = match receiver {
        Value::Nil => {
            return Err(fault(format!("cannot read field {} of a nil or missing value", quote_name(file, name))));
        }
        Value::Map(map) => match functions::map_method(map, name, call) {
            Some(result) => return result.map_err(|error| error.in_function(name)),
            None => Some(map.get_or_zero(name.as_bytes())),
        },
        Value::Record(record) => {
            if let Some(result) = functions::method(record, name, call) {
                return result.map_err(|error| error.in_function(name));
            }
            match (record.fields.iter().find(|(field, _)| field == name), &record.printed) {
                (Some((_, value)), _) => Some(value.clone()),
                (None, Some(printed)) if name == "String" => Some(printed.as_str().into()),
                (None, _) => None,
            }
        }
        _ => None,
    };
    match found {
        None => Err(fault(format!("type {} has no field or method {}", receiver.type_name(), quote_name(file, name)))),
        Some(_) if !call.arguments.is_empty() => {
            Err(fault(format!("field {} takes no arguments", quote_name(file, name))))
        }
        Some(value) => Ok(value),
    }
}
