//! A section that holds JSON objects, one after another.

use serde_json::{Deserializer, Value};

use crate::budget::{MAP_BYTES, VALUE_BYTES};
use crate::stream::Section;
use crate::{Budget, Document, Error, MAX_DEPTH, scalar, too_deep};

/// Fails with `None` when the section may just as well be YAML, so that the YAML parser's error is the better one.
pub fn read(section: Section, budget: &mut Budget) -> Result<Vec<Document>, Option<Error>> {
    if !section.text.trim_ascii_start().starts_with('{') {
        return Err(None);
    }
    budget
        .parse(json_weight(section.text.as_bytes()))
        .map_err(|cause| Error::new(section.lines_before + 1, 1, cause))?;
    let mut documents = Vec::new();
    let mut values = Deserializer::from_str(section.text).into_iter::<Value>();
    let (mut line, mut counted) = (section.lines_before + 1, 0);
    loop {
        let start = section.text.len() - section.text[values.byte_offset()..].trim_ascii_start().len();
        line += section.text[counted..start].matches('\n').count();
        counted = start;
        match values.next() {
            None => return Ok(documents),
            Some(Ok(Value::Null)) => {}
            Some(Ok(mut value)) => {
                normalise(&mut value, MAX_DEPTH).ok_or_else(|| Error::new(line, 1, too_deep()))?;
                documents.push(Document { line, value });
            }
            Some(Err(_)) if documents.is_empty() => return Err(None),
            Some(Err(error)) => {
                let text = error.to_string();
                let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
                let (line, column) = (section.lines_before + error.line(), error.column().max(1));
                return Err(Some(Error::new(line, column, format!("invalid JSON: {cause}"))));
            }
        }
    }
}

/// The memory that the lists and maps will take once they are parsed, which the parser cannot be told to bound.
pub fn json_weight(text: &[u8]) -> usize {
    let (mut bytes, mut in_string, mut weight) = (text.iter().copied(), false, 0);
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'{', false) => weight += MAP_BYTES,
            (b'[', false) => weight += 4 * VALUE_BYTES,
            (b',', false) => weight += 2 * VALUE_BYTES,
            _ => {}
        }
    }
    weight
}

/// Gives numbers the form they have when read from YAML. `None` when the value is nested too deeply.
fn normalise(value: &mut Value, levels_left: usize) -> Option<()> {
    match value {
        Value::Number(number) if !number.is_i64() => *value = scalar::from_float(number.as_f64()?),
        Value::Array(items) => {
            let levels_left = levels_left.checked_sub(1)?;
            items.iter_mut().try_for_each(|item| normalise(item, levels_left))?;
        }
        Value::Object(entries) => {
            let levels_left = levels_left.checked_sub(1)?;
            entries.values_mut().try_for_each(|item| normalise(item, levels_left))?;
        }
        _ => {}
    }
    Some(())
}
