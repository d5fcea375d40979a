#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {cause}")]
pub struct InputError {
    /// The file and line, and the object if it has a name.
    pub origin: String,
    pub cause: String,
    /// The cluster does not serve the object's kind, and may yet come to.
    pub is_unknown_kind: bool,
}

impl InputError {
    pub(crate) fn new(origin: String, cause: String) -> Self {
        Self { origin, cause, is_unknown_kind: false }
    }
}
