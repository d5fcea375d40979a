/// Why a source could not be read or rendered. The message names the file and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The source or the values are wrong.
    Invalid,
    /// The source is too large, or rendering it takes too much.
    Limit,
    /// `helm`, `kustomize` or `sops` is needed, and is not installed or of another version.
    MissingProgram,
    /// The cluster did not answer, refused, or lacks an object that a template insists on. A later try may succeed.
    Cluster,
    /// A template asks the cluster, and the request came without one.
    NeedsCluster,
    /// The machine failed, for example with a full disk.
    Host,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    pub(crate) fn host(action: &str, cause: impl std::fmt::Display) -> Self {
        Self::new(ErrorKind::Host, format!("cannot {action}: {cause}"))
    }

    pub(crate) fn yaml(file: &str, error: tidewright_yaml::Error) -> Self {
        Self::invalid(format!("{file}:{}:{}: {}", error.line, error.column, error.message))
    }
}

impl From<tidewright_budget::Stopped> for Error {
    fn from(stopped: tidewright_budget::Stopped) -> Self {
        Self::limit(stopped)
    }
}

/// A size for a message, in the largest unit that keeps it exact.
pub(crate) fn size(bytes: u64) -> String {
    match bytes.trailing_zeros() {
        20..64 => format!("{} MiB", bytes >> 20),
        10..20 => format!("{} KiB", bytes >> 10),
        _ => format!("{bytes} bytes"),
    }
}
