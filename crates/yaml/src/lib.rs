//! Reads and writes YAML and JSON as kubectl does: YAML 1.1 scalars, JSON's data model.
//!
//! Where kubectl drops a document without a word, this crate refuses the input. A duplicate key is accepted and the
//! last one wins, because many published charts rely on that. No error quotes the input, which may be a secret.

mod budget;
mod encoding;
mod json;
mod scalar;
mod stream;
mod tree;
mod write;

use serde_json::Value;

pub use budget::{Budget, MAX_ALIAS_BYTES, MAX_PARSED_BYTES};
pub use encoding::decode;
pub use write::to_string;

/// The deepest nesting that is read. It stays below serde_json's 128, so that what was read can be wrapped in a
/// record, stored as JSON and read again.
pub const MAX_DEPTH: usize = 100;

/// One document of a stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// The line on which its content starts, counted from 1.
    pub line: usize,
    pub value: Value,
}

/// Why an input was refused, and where. Line and column count from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct Error {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl Error {
    fn new(line: usize, column: usize, message: impl Into<String>) -> Self {
        Self { line, column, message: message.into() }
    }
}

/// Reads every document of a YAML or JSON stream. Empty, comment-only and `null` documents are skipped.
pub fn documents(input: &[u8]) -> Result<Vec<Document>, Error> {
    documents_within(input, &mut Budget::default())
}

/// As [`documents`], for one of several inputs whose results are all kept.
pub fn documents_within(input: &[u8], budget: &mut Budget) -> Result<Vec<Document>, Error> {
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

fn too_deep() -> String {
    format!("lists and maps are nested more than {MAX_DEPTH} levels deep")
}
