use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The tool that a source was written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Conventions {
    Helm,
    Flux,
    ArgoCD,
}
