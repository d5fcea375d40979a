//! The values that charts and templates are rendered with.

use serde_json::{Map, Value};

use crate::Error;

/// Reads a values file. As in Helm, its documents are maps that merge in order. `name` is what an error calls it.
pub fn parse_values(name: &str, content: &[u8]) -> Result<Value, Error> {
    let mut values = Value::Object(Map::new());
    for document in tidewright_yaml::documents(content).map_err(|error| Error::yaml(name, error))? {
        if !document.value.is_object() {
            return Err(not_a_map(name));
        }
        merge_values(&mut values, &document.value);
    }
    Ok(values)
}

/// Lays `higher` over `base`. Maps merge, and everything else replaces. A `null` is kept, so that Helm still sees it
/// and removes the chart's default.
pub fn merge_values(base: &mut Value, higher: &Value) {
    match (base, higher) {
        (Value::Object(base), Value::Object(higher)) => {
            for (key, value) in higher {
                merge_values(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, higher) => base.clone_from(higher),
    }
}

/// Merges layers from lowest to highest into one map. A layer that is `null` is absent.
pub(crate) fn combine<'a>(layers: impl IntoIterator<Item = &'a Value>) -> Result<Value, Error> {
    let mut combined = Value::Object(Map::new());
    for layer in layers {
        match layer {
            Value::Null => {}
            Value::Object(_) => merge_values(&mut combined, layer),
            _ => return Err(not_a_map("values")),
        }
    }
    Ok(combined)
}

pub(crate) fn not_a_map(name: &str) -> Error {
    Error::invalid(format!("{name}: expected a map of keys to values"))
}
