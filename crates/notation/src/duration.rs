//! Durations in Go's notation, such as `1h30m`.
//!
//! The component digest needs Go's value to the nanosecond and Go's way of printing it; `kube` offers neither.

use std::time::Duration;

const MICROSECOND: u64 = 1_000;
const MILLISECOND: u64 = 1_000_000;
const SECOND: u64 = 1_000_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a valid duration: {problem}")]
pub struct InvalidDuration {
    text: String,
    problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Problem {
    #[error("expected a number and a unit, as in 30s or 1h30m")]
    Number,
    #[error("each number needs one of the units ns, us, ms, s, m and h")]
    Unit,
    #[error("it is longer than 292 years")]
    TooLong,
    #[error("it is negative")]
    Negative,
}

/// Reads a duration. A negative one is an error, since no interval or timeout can be.
pub fn parse(text: &str) -> Result<Duration, InvalidDuration> {
    nanoseconds(text)
        .and_then(|signed| u64::try_from(signed).map_err(|_| Problem::Negative))
        .map(Duration::from_nanos)
        .map_err(|problem| InvalidDuration { text: text.into(), problem })
}

pub fn signed_nanoseconds(text: &str) -> Result<i64, InvalidDuration> {
    nanoseconds(text).map_err(|problem| InvalidDuration { text: text.into(), problem })
}

/// The same duration as Go prints it: `90m` becomes `1h30m0s`.
pub fn canonical(text: &str) -> Result<String, InvalidDuration> {
    let signed = signed_nanoseconds(text)?;
    let size = signed.unsigned_abs();
    let body = match size {
        0 => "0s".into(),
        1..MICROSECOND => format!("{size}ns"),
        MICROSECOND..MILLISECOND => format!("{}µs", decimal(size, MICROSECOND)),
        MILLISECOND..SECOND => format!("{}ms", decimal(size, MILLISECOND)),
        SECOND..MINUTE => format!("{}s", decimal(size, SECOND)),
        MINUTE..HOUR => format!("{}m{}s", size / MINUTE, decimal(size % MINUTE, SECOND)),
        HOUR.. => format!("{}h{}m{}s", size / HOUR, size % HOUR / MINUTE, decimal(size % MINUTE, SECOND)),
    };
    Ok(if signed < 0 { format!("-{body}") } else { body })
}

fn decimal(nanoseconds: u64, unit: u64) -> String {
    let exact = format!("{}.{:0places$}", nanoseconds / unit, nanoseconds % unit, places = unit.ilog10() as usize);
    exact.trim_end_matches('0').trim_end_matches('.').into()
}

fn nanoseconds(text: &str) -> Result<i64, Problem> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Ok(0);
    }
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut total = 0_i64;
    loop {
        let (number, tail) = rest.split_at(rest.find(|character| !is_numeric(character)).unwrap_or(rest.len()));
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        total = total.checked_add(term(number, unit)?).ok_or(Problem::TooLong)?;
        if tail.is_empty() {
            return Ok(if text.starts_with('-') { -total } else { total });
        }
        rest = tail;
    }
}

fn term(number: &str, unit: &str) -> Result<i64, Problem> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
        return Err(Problem::Number);
    }
    let unit = match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => MICROSECOND,
        "ms" => MILLISECOND,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        _ => return Err(Problem::Unit),
    };
    let whole = if whole.is_empty() { 0 } else { whole.parse::<u64>().or(Err(Problem::TooLong))? };
    // To round as Go does: keep the digits that fit in 63 bits, then scale in floating point.
    let (numerator, denominator) = fraction
        .bytes()
        .scan((0_i64, 1.0), |(numerator, denominator), digit| {
            *numerator = numerator.checked_mul(10)?.checked_add(i64::from(digit - b'0'))?;
            *denominator *= 10.0;
            Some((*numerator, *denominator))
        })
        .last()
        .unwrap_or((0, 1.0));
    let part = numerator as f64 * (unit as f64 / denominator);
    i64::try_from(u128::from(whole) * u128::from(unit) + part as u128).or(Err(Problem::TooLong))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_that_go_reads_is_read() {
        for (text, milliseconds) in
            [("0", 0), ("-0s", 0), ("+5s", 5_000), ("1h30m", 5_400_000), (".5s", 500), ("1.s", 1_000), ("2000µs", 2)]
        {
            assert_eq!(parse(text), Ok(Duration::from_millis(milliseconds)), "{text}");
        }
    }

    #[test]
    fn an_error_quotes_the_text_and_says_what_is_wrong() {
        for (texts, problem) in [
            (&["", "-", "s", ".s", "1.2.3s", " 1s", "é"][..], Problem::Number),
            (&["10", "1d", "1h30", "1 s", "1S"], Problem::Unit),
            (&["2562048h", "99999999999999999999s", "2562047h2562047h"], Problem::TooLong),
            (&["-5s"], Problem::Negative),
        ] {
            for text in texts {
                assert_eq!(
                    parse(text).unwrap_err().to_string(),
                    format!("{text:?} is not a valid duration: {problem}")
                );
            }
        }
    }

    #[test]
    fn durations_are_printed_as_go_prints_them() {
        for (text, printed) in [
            ("0h", "0s"),
            ("999ns", "999ns"),
            ("1500ns", "1.5µs"),
            ("0.1s", "100ms"),
            ("10s", "10s"),
            ("60s", "1m0s"),
            ("-90m", "-1h30m0s"),
            ("100h1ns", "100h0m0.000000001s"),
            ("0.3333333333333333333333h", "20m0s"),
        ] {
            assert_eq!(canonical(text).unwrap(), printed);
        }
    }
}
