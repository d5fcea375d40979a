use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One object as a renderer produced it, not yet checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// Where the object was written, such as `api.yaml:12`, for error messages.
    pub origin: String,
    pub body: Value,
}
