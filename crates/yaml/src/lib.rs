//! Reads and writes YAML and JSON as kubectl does: YAML 1.1 scalars, JSON's data model.
//!
//! Where kubectl drops a document without a word, this crate refuses the input. A duplicate key is accepted and the
//! last one wins, because many published charts rely on that. No error quotes the input, which may be a secret.

mod budget;
mod encoding;
mod json;
mod read;
mod scalar;
mod stream;
mod tree;
mod write;

pub use budget::{Budget, MAX_ALIAS_BYTES, MAX_PARSED_BYTES};
pub use encoding::decode;
pub use json::json_weight;
pub use read::{documents, documents_within, value, value_of_string};
pub use write::{to_string, to_string_escaping};

/// The deepest nesting that is read. It stays below serde_json's 128, so that what was read can be wrapped in a
/// record, stored as JSON and read again.
pub const MAX_DEPTH: usize = 100;

/// One document of a stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// The line on which its content starts, counted from 1.
    pub line: usize,
    pub value: serde_json::Value,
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

fn too_deep() -> String {
    format!("lists and maps are nested more than {MAX_DEPTH} levels deep")
}
