use std::fmt::Display;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, at the grain at which callers react differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// An `.ocmconfig`, a Docker configuration or a key cannot be used.
    Config,
    /// The repository specification is malformed or not allowed.
    RepositorySpec,
    /// A constraint, filter, name or other argument is malformed.
    InvalidInput,
    /// No published version satisfies the query.
    NoMatchingVersion,
    DowngradeRefused,
    /// The network or the server failed.
    Unavailable,
    /// The server refused our credentials, or we refused its certificate or its redirect.
    Denied,
    /// The repository has no such component, version or blob.
    NotFound,
    /// The descriptor has no resource or reference with that identity.
    NoSuchElement,
    /// A descriptor, manifest or archive is malformed.
    Malformed,
    /// A demanded signature is missing, wrong, or of a kind we cannot check.
    Signature,
    /// Content differs from the digest recorded for it.
    DigestMismatch,
    TooLarge,
    Unsupported,
    /// An additional status field failed to evaluate.
    Expression,
}

/// A failure whose message is fit for a condition: it never holds credentials, query strings or response bodies.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether the same call may soon succeed, so that a retry with backoff is due.
    ///
    /// Other failures need a change of the input or of what is published. Keep polling at the usual interval.
    pub fn is_retryable(&self) -> bool {
        matches!(self.kind, ErrorKind::Unavailable | ErrorKind::Denied | ErrorKind::NotFound)
    }

    /// Names the thing that the failure concerns.
    pub fn within(self, subject: impl Display) -> Self {
        Self { kind: self.kind, message: format!("{subject}: {}", self.message) }
    }
}

impl From<tidewright_budget::Stopped> for Error {
    fn from(stopped: tidewright_budget::Stopped) -> Self {
        Self::new(ErrorKind::TooLarge, stopped)
    }
}

#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)+) => { $crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)) };
}

#[macro_export]
macro_rules! bail {
    ($($arguments:tt)+) => { return Err($crate::error!($($arguments)+)) };
}

/// Runs file or CPU work off the async workers.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tidewright_budget::blocking(work).await.map_err(|cause| error!(Unavailable, "background work ended: {cause}"))?
}
