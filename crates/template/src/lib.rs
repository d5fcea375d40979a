//! Go's `text/template` language with the Sprig functions, for templates that nobody has vouched for.
//!
//! An [`Engine`] holds one set of named templates, the values they share and one budget. Nothing in this crate
//! reads a file or the environment, or opens a connection; the caller registers the functions that may.

mod budget;
mod context;
mod engine;
mod error;
mod eval;
mod format;
mod functions;
mod json;
mod library;
mod members;
mod syntax;
mod value;

pub use budget::Limits;
pub use engine::{Engine, Rendered};
pub use error::{Error, ErrorKind};
pub use format::is_printable;
pub use value::{IntType, List, Map, MapType, Method, Record, SharedRecord, Text, Value};
