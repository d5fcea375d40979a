use crate::Error;

/// Why a render of our own gave no result.
pub enum Stop {
    /// Helm may give another result, or has the better message. The text names no value.
    Doubt(String),
    /// Helm would meet the same.
    Failed(Error),
}

pub type Result<T> = std::result::Result<T, Stop>;

pub fn doubt(reason: impl ToString) -> Stop {
    Stop::Doubt(reason.to_string())
}

pub fn ensure(is_certain: bool, reason: &str) -> Result<()> {
    if is_certain { Ok(()) } else { Err(doubt(reason)) }
}

impl From<tidewright_budget::Stopped> for Stop {
    fn from(stopped: tidewright_budget::Stopped) -> Self {
        Self::Failed(stopped.into())
    }
}
