//! The methods of a chart's `.Values` and `.Files`. A method hides a key of the same name.

use data_encoding::BASE64;
use tidewright_notation::glob::{self, Dialect};

use super::Call;
use super::serialization::to_yaml;
use crate::error::{Result, fault};
use crate::value::{Map, MapType, Value};

/// None if the map has no such method.
pub(crate) fn method(map: &Map, name: &str, call: &Call) -> Option<Result<Value>> {
    let content = || Ok(map.get_or_zero(call.text(0)?).as_bytes().unwrap_or_default().to_vec());
    let (arguments, result) = match (map.map_type(), name) {
        (MapType::Values, "AsMap") if map.len() > 0 => (0, Ok(Value::Map(map.as_type(MapType::Any)))),
        (MapType::Values, "AsMap" | "Encode" | "PathValue" | "Table" | "YAML") => (0, Err(fault("is not supported"))),
        (MapType::Files, "Get") => (1, content().map(Value::string)),
        (MapType::Files, "GetBytes") => (1, content().map(Value::bytes)),
        (MapType::Files, "Lines") => (1, lines(map, call)),
        (MapType::Files, "Glob") => (1, matching(map, call)),
        (MapType::Files, "AsConfig") => (0, by_base_name(map, call, |content| Value::string(content))),
        (MapType::Files, "AsSecrets") => (0, by_base_name(map, call, |content| BASE64.encode(content).into())),
        (MapType::Files, _) => (0, Err(fault("a file is not read as a field"))),
        _ => return None,
    };
    Some(call.expect_arguments(arguments).and(result))
}

fn lines(files: &Map, call: &Call) -> Result<Value> {
    let file = files.get(call.text(0)?);
    match file.as_ref().and_then(Value::as_bytes) {
        None => Ok(Value::strings::<&str>([])),
        Some([]) => Err(fault("the file is empty")),
        Some(content) => call.strings(content.strip_suffix(b"\n").unwrap_or(content).split(|byte| *byte == b'\n')),
    }
}

/// Helm's matcher has ways of its own with classes, alternatives and many stars.
fn matching(files: &Map, call: &Call) -> Result<Value> {
    let (pattern, unsupported) = (call.str(0)?, || fault("this pattern is not supported"));
    let fixed: Vec<_> = pattern.split('*').collect();
    if pattern.contains(['?', '[', ']', '{', '}', '\\']) || pattern.contains("***") || fixed.len() > 4 {
        return Err(unsupported());
    }
    let regex = glob::compile(&pattern, Dialect::FileList).ok_or_else(unsupported)?;
    let (start, end) = (fixed[0], fixed[fixed.len() - 1]);
    let found = Map::new(MapType::Files);
    for (name, content) in files.entries() {
        call.budget().step()?;
        let text = name.lossy();
        if regex.is_match(&text) {
            found.insert(name.clone(), content);
        } else if text.len() < start.len() + end.len() && text.starts_with(start) && text.ends_with(end) {
            // It lets the start and the end overlap.
            return Err(unsupported());
        }
    }
    Ok(Value::Map(found))
}

fn by_base_name(files: &Map, call: &Call, convert: fn(&[u8]) -> Value) -> Result<Value> {
    let entries = files.entries();
    call.budget().room_for(entries.iter().map(|(_, content)| 2 * content.as_bytes().map_or(0, <[u8]>::len)).sum())?;
    let converted = entries.iter().map(|(name, content)| {
        (name.rsplit(|byte| *byte == b'/').next().unwrap_or_default(), convert(content.as_bytes().unwrap_or_default()))
    });
    to_yaml(&Value::map(converted), call)
}
