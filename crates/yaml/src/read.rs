//! From bytes to documents.

use serde_json::Value;

use crate::{Budget, Document, Error, decode, json, stream, tree};

/// Reads every document of a YAML or JSON stream. Empty, comment-only and `null` documents are skipped.
pub fn documents(input: &[u8]) -> Result<Vec<Document>, Error> {
    documents_within(input, &mut Budget::with(Default::default()))
}

/// As [`documents`], for one of several inputs whose results are all kept.
pub fn documents_within(input: &[u8], budget: &mut Budget) -> Result<Vec<Document>, Error> {
    budget.hold(input.len()).map_err(|cause| Error::new(1, 1, cause))?;
    let text = decode(input)?;
    let mut documents = Vec::new();
    for section in stream::sections(&text)? {
        match json::read(section, budget) {
            Ok(found) => documents.extend(found),
            Err(json_error) => match tree::read(section, budget) {
                Ok(found) => documents.extend(found),
                Err(yaml_error) => return Err(json_error.unwrap_or(yaml_error)),
            },
        }
        budget.end_document();
    }
    Ok(documents)
}

/// Reads an input that holds at most one document, such as a values file. An empty input is `null`.
pub fn value(input: &[u8]) -> Result<Value, Error> {
    let mut documents = documents(input)?.into_iter();
    let first = documents.next().map_or(Value::Null, |document| document.value);
    match documents.next() {
        Some(second) => Err(Error::new(second.line, 1, "expected one document, but a second one starts here")),
        None => Ok(first),
    }
}

/// Reads one YAML document from a text that is neither decoded, nor cut at separators, nor tried as JSON.
pub fn value_of_string(text: &str) -> Result<Value, Error> {
    let mut budget = Budget::with(Default::default());
    budget.hold(text.len()).map_err(|cause| Error::new(1, 1, cause))?;
    let document = tree::read(stream::Section { text, lines_before: 0 }, &mut budget)?;
    Ok(document.map_or(Value::Null, |document| document.value))
}
