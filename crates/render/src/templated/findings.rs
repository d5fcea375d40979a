//! What templating did to a file that the user should hear of, if the build uses that file.

use crate::job::Job;
use crate::{Error, ErrorKind};

pub enum Finding {
    Failed(Error),
    /// The file and line of the action.
    PrintedMissing(String),
    /// The file, and the first line that differs.
    Changed(String),
}

impl Finding {
    pub fn of_change(file: &str, before: &[u8], after: &[u8]) -> Option<Self> {
        let same = before.iter().zip(after).take_while(|(before, after)| before == after);
        let line = 1 + same.filter(|(byte, _)| **byte == b'\n').count();
        (before != after).then(|| Self::Changed(format!("{file}:{line}")))
    }

    /// Fails the render, or warns.
    pub fn report(&self, job: &Job) -> Result<(), Error> {
        let switch = switch(job);
        match self {
            Self::Failed(error) => return Err(error.clone()),
            Self::PrintedMissing(place) => {
                let message = format!("{place}: a template action prints a value that nobody gave; {switch}");
                // A Component gives what it gave under component-operator.
                if job.request.component.is_none() {
                    return Err(Error::invalid(message));
                }
                job.warn(message);
            }
            Self::Changed(place) => job.warn(format!("{place}: this was taken for a template and changed; {switch}")),
        }
        Ok(())
    }
}

/// For an error in what may never have been meant as a template.
pub fn with_switch(job: &Job, error: Error) -> Error {
    if error.kind == ErrorKind::Invalid { Error::invalid(format!("{error}; {}", switch(job))) } else { error }
}

fn switch(job: &Job) -> &'static str {
    match job.request.component {
        Some(_) => "set spec.template to false to keep {{ }} as text, or to true if templates are meant",
        None => "pass --no-template to keep {{ }} as text, or --template if templates are meant",
    }
}
