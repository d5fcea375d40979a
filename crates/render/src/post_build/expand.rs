//! The shell's `${...}` forms. A `$` without braces is text, and `$$` stands for one `$`.

use std::collections::HashMap;
use std::time::Instant;

use regex::Regex;
use tidewright_notation::glob::{self, Dialect};

const DEEPEST_NESTING: usize = 32;
/// The length of a pattern times that of its value. One match cannot be interrupted, and may take that many steps.
const COSTLIEST_MATCH: usize = 32 << 20;

/// Never quotes the text or a value.
pub enum Failure {
    Invalid(String),
    TooLarge,
    TooSlow,
}

impl From<tidewright_budget::Stopped> for Failure {
    fn from(_: tidewright_budget::Stopped) -> Self {
        Self::TooSlow
    }
}

fn invalid(cause: &str) -> Failure {
    Failure::Invalid(format!("{cause}; write `$${{` for a literal `${{`"))
}

pub struct Expander<'v> {
    variables: HashMap<&'v str, &'v str>,
    /// How many bytes of values may still be read or put in.
    budget: usize,
    deadline: Instant,
    depth: usize,
}

impl<'v> Expander<'v> {
    pub fn new(variables: HashMap<&'v str, &'v str>, budget: usize, deadline: Instant) -> Self {
        Self { variables, budget, deadline, depth: 0 }
    }

    pub fn expand(&mut self, mut text: &str) -> Result<String, Failure> {
        let mut result = String::new();
        while let Some((before, after)) = text.split_once('$') {
            result.push_str(before);
            if let Some(inside) = after.strip_prefix('{') {
                let end = find_outside_braces(inside, '}').ok_or_else(|| invalid("a `${` is not closed"))?;
                if self.depth == DEEPEST_NESTING {
                    return Err(invalid("variables are nested too deeply"));
                }
                self.depth += 1;
                result.push_str(&self.reference(&inside[..end])?);
                self.depth -= 1;
                text = &inside[end + 1..];
            } else {
                result.push('$');
                text = after.strip_prefix('$').unwrap_or(after);
            }
        }
        Ok(result + text)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Failure> {
        self.budget = self.budget.checked_sub(bytes).ok_or(Failure::TooLarge)?;
        tidewright_budget::take(bytes)?;
        if Instant::now() > self.deadline { Err(Failure::TooSlow) } else { Ok(()) }
    }

    /// What stands between the braces.
    fn reference(&mut self, text: &str) -> Result<String, Failure> {
        let (wants_length, text) = text.strip_prefix('#').map_or((false, text), |rest| (true, rest));
        let (name, operation) =
            text.split_at(text.find(|next: char| !next.is_alphanumeric() && next != '_').unwrap_or(text.len()));
        if name.is_empty() || wants_length && !operation.is_empty() {
            return Err(invalid("a `${` is not followed by a variable's name"));
        }
        let found = self.variables.get(name).copied();
        let value = found.unwrap_or_default();
        self.spend(value.len())?;
        const OPERATORS: [&str; 20] = [
            ":-", ":=", ":+", ":?", "##", "%%", "//", "/#", "/%", "^^", ",,", "-", "=", "+", "#", "%", "/", "^", ",",
            ":",
        ];
        let operator = OPERATORS.into_iter().find(|operator| operation.starts_with(operator)).unwrap_or_default();
        Ok(match (operator, &operation[operator.len()..]) {
            ("", "") if wants_length => value.chars().count().to_string(),
            ("", "") => value.to_owned(),
            (":-" | ":=" | "=", default) if value.is_empty() => self.expand(default)?,
            ("-", default) if found.is_none() => self.expand(default)?,
            (":?", _) if value.is_empty() => return Err(Failure::Invalid(format!("variable {name} is required"))),
            (":-" | ":=" | "=" | "-" | ":?", _) => value.to_owned(),
            (":+", other) if !value.is_empty() => self.expand(other)?,
            ("+", other) if found.is_some() => self.expand(other)?,
            (":+" | "+", _) => String::new(),
            ("^^", "") => value.to_uppercase(),
            (",,", "") => value.to_lowercase(),
            ("^" | ",", "") => {
                let (first, rest) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
                (if operator == "^" { first.to_uppercase() } else { first.to_lowercase() }) + rest
            }
            ("#" | "##" | "%" | "%%", pattern) => trim(value, operator, &self.expand(pattern)?)?,
            ("/" | "//" | "/#" | "/%", arguments) => self.replace(value, operator, arguments)?,
            (":", range) => {
                substring(value, &self.expand(range)?).ok_or_else(|| invalid("a substring needs whole numbers"))?
            }
            _ => return Err(invalid("a `${...}` has an unknown operator")),
        })
    }

    /// The text to find is literal, not a pattern.
    fn replace(&mut self, value: &str, operator: &str, arguments: &str) -> Result<String, Failure> {
        let (old, new) =
            find_outside_braces(arguments, '/').map_or((arguments, ""), |at| (&arguments[..at], &arguments[at + 1..]));
        let mut argument = |text: &str| self.expand(&text.replace("\\/", "/").replace("\\\\", "\\"));
        let (old, new) = (argument(old)?, argument(new)?);
        Ok(match operator {
            "/#" => value.strip_prefix(&old).map_or(value.to_owned(), |rest| format!("{new}{rest}")),
            "/%" => value.strip_suffix(&old).map_or(value.to_owned(), |rest| format!("{rest}{new}")),
            _ if old.is_empty() => value.to_owned(),
            "/" => value.replacen(&old, &new, 1),
            _ => {
                self.spend(value.matches(&old).count().saturating_mul(new.len()))?;
                value.replace(&old, &new)
            }
        })
    }
}

/// Skips nested `${...}`, and what a backslash escapes.
fn find_outside_braces(text: &str, wanted: char) -> Option<usize> {
    let mut depth = 0;
    let mut characters = text.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        match (character, characters.peek().map(|(_, next)| *next)) {
            ('\\', Some('/' | '\\')) => drop(characters.next()),
            ('$', Some('{')) => depth += 1,
            _ if character == wanted && depth == 0 => return Some(at),
            ('}', _) if depth > 0 => depth -= 1,
            _ => {}
        }
    }
    None
}

fn trim(value: &str, operator: &str, pattern: &str) -> Result<String, Failure> {
    if pattern.len().saturating_mul(value.len()) > COSTLIEST_MATCH {
        return Err(Failure::Invalid(format!(
            "a pattern of {} bytes is too long for its value: their lengths, multiplied, may be {COSTLIEST_MATCH}",
            pattern.len()
        )));
    }
    let pattern = glob::to_regex(pattern, if operator == "#" { Dialect::ShellShortest } else { Dialect::ShellLongest });
    let keeps_the_rest = match operator {
        "%" => format!("(?s)^(.*){pattern}$"),
        "%%" => format!("(?s)^(.*?){pattern}$"),
        _ => format!("(?s)^{pattern}(.*)$"),
    };
    let regex = Regex::new(&keeps_the_rest).map_err(|_| invalid("a `${...}` has a malformed pattern"))?;
    Ok(regex.captures(value).and_then(|found| found.get(1)).map_or(value, |rest| rest.as_str()).to_owned())
}

/// `range` is `offset` or `offset:length`. A negative number counts from the end.
fn substring(value: &str, range: &str) -> Option<String> {
    let number = |text: &str| if text.trim().is_empty() { Some(0) } else { text.trim().parse::<i64>().ok() };
    let count = value.chars().count() as i64;
    let (offset, length) = range.split_once(':').map_or((range, None), |(offset, length)| (offset, Some(length)));
    let offset = number(offset)?;
    let start = if offset < 0 { count + offset } else { offset }.clamp(0, count);
    let length = length.map_or(Some(count), number)?;
    let length = if length < 0 { count - start + length } else { length }.max(0);
    Some(value.chars().skip(start as usize).take(length as usize).collect())
}
