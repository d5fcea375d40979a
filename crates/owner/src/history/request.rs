//! The value of the annotation `tidewright.dev/rollback`.

use std::fmt;

const FORMS: &str = "expected a revision's number, `previous` or `lift`, and optionally `,allow-data-loss`";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub lifts: bool,
    /// Absent for the last good revision.
    pub to: Option<i64>,
    /// It holds only while this is the current revision.
    pub from: Option<i64>,
    pub allows_data_loss: bool,
    pub by: String,
}

impl std::str::FromStr for Request {
    type Err = String;

    /// A user's name may hold commas, so it comes last.
    fn from_str(text: &str) -> Result<Self, String> {
        let (text, by) = text.split_once(",by=").unwrap_or((text, ""));
        let number = |text: &str| text.parse().ok().filter(|number| *number > 0).ok_or(FORMS);
        let (mut request, text) = (Self { by: format!("{by:.160}"), ..Self::default() }, text.to_lowercase());
        let mut words = text.split(',').map(str::trim);
        match words.next().unwrap_or_default() {
            "previous" => {}
            "lift" => request.lifts = true,
            word => request.to = Some(number(word)?),
        }
        for word in words.filter(|word| !word.is_empty()) {
            match word {
                "allow-data-loss" => request.allows_data_loss = true,
                _ => request.from = Some(number(word.strip_prefix("from=").ok_or(FORMS)?)?),
            }
        }
        Ok(request)
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = [
            Some(self.to.map_or(if self.lifts { "lift" } else { "previous" }.to_owned(), |to| to.to_string())),
            self.allows_data_loss.then(|| "allow-data-loss".to_owned()),
            self.from.map(|from| format!("from={from}")),
            (!self.by.is_empty()).then(|| format!("by={}", self.by)),
        ];
        f.write_str(&Vec::from_iter(words.into_iter().flatten()).join(","))
    }
}
