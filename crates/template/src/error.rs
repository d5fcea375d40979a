use std::fmt;

/// Why a template was not parsed or rendered.
///
/// The message never holds a value, which may be a secret. The exceptions are what the author passed to `fail` or
/// `required`, and what a registered function chose to say.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub kind: ErrorKind,
    /// The name under which the text was parsed.
    pub file: String,
    /// Counted from 1; 0 if the error concerns no one line.
    pub line: u32,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    Evaluation,
    /// One of the [`Limits`](crate::Limits) was reached.
    Limit,
    Cancelled,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, file: String::new(), line: 0, message: message.into() }
    }

    /// Records where the error arose. The innermost place in a file wins; text given to `tpl` has no file, so its
    /// line goes into the message and the place of the `tpl` call is recorded later.
    pub(crate) fn at(mut self, file: Option<&str>, line: u32) -> Self {
        if !self.file.is_empty() {
            return self;
        }
        match file {
            Some(file) => (self.file, self.line) = (file.to_owned(), line),
            None if self.line == 0 => {
                self.message = format!("line {line} of the text given to tpl: {}", self.message);
                self.line = line;
            }
            None => {}
        }
        self
    }

    pub(crate) fn in_function(mut self, name: &str) -> Self {
        if self.line == 0 {
            self.message = format!("{name}: {}", self.message);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}: {}", self.file, self.message),
            line => write!(f, "{}:{line}: {}", self.file, self.message),
        }
    }
}

pub(crate) fn fault(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Evaluation, message)
}

/// Quotes a name from the template's source, unless the source is itself a value.
pub(crate) fn quote_name(file: Option<&str>, name: &str) -> String {
    match file {
        Some(_) => format!("\"{}\"", name.chars().take(120).collect::<String>().escape_debug()),
        None => "(name withheld)".to_owned(),
    }
}
