//! The digits of numbers.

use std::ops::Range;

use super::Spec;

/// No float has a non-zero digit this far out, and Rust's formatter panics on a precision beyond 16 bits.
const EXACT_DIGITS: usize = 1100;

/// The fewest digits that read back as `number`, without an exponent if that lies in `plain`.
pub(crate) fn shortest_float(number: f64, plain: Range<i32>) -> String {
    let (mantissa, exponent) = scientific(number, None);
    if plain.contains(&exponent) { number.to_string() } else { with_exponent(&mantissa, exponent) }
}

fn scientific(number: f64, decimals: Option<usize>) -> (String, i32) {
    let text = match decimals {
        Some(decimals) => format!("{number:.*e}", decimals.min(EXACT_DIGITS)),
        None => format!("{number:e}"),
    };
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned() + &zeros_beyond_exact(decimals.unwrap_or(0)), exponent.parse().unwrap_or(0))
}

fn fixed(number: f64, decimals: usize) -> String {
    format!("{number:.*}", decimals.min(EXACT_DIGITS)) + &zeros_beyond_exact(decimals)
}

fn zeros_beyond_exact(decimals: usize) -> String {
    "0".repeat(decimals.saturating_sub(EXACT_DIGITS))
}

fn with_exponent(mantissa: &str, exponent: i32) -> String {
    format!("{mantissa}e{exponent:+03}")
}

fn significant(number: f64, digits: usize) -> String {
    let trim = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    let (mantissa, exponent) = scientific(number, Some(digits - 1));
    if (-4..digits as i32).contains(&exponent) {
        trim(&fixed(number, (digits as i32 - 1 - exponent) as usize))
    } else {
        with_exponent(&trim(&mantissa), exponent)
    }
}

fn sign(negative: bool, spec: Spec) -> &'static str {
    match (negative, spec.plus, spec.space) {
        (true, _, _) => "-",
        (false, true, _) => "+",
        (false, false, true) => " ",
        (false, false, false) => "",
    }
}

/// For the verbs `v`, `e`, `f`, `g` and their capitals.
pub(super) fn float(number: f64, verb: char, spec: Spec) -> String {
    if number.is_nan() {
        return format!("{}NaN", sign(false, spec));
    } else if number.is_infinite() {
        return format!("{}Inf", sign(number < 0.0, Spec { plus: spec.plus || !spec.space, ..spec }));
    }
    let magnitude = number.abs();
    let digits = match (verb.to_ascii_lowercase(), spec.precision) {
        ('f', precision) => fixed(magnitude, precision.unwrap_or(6)),
        ('e', precision) => {
            let (mantissa, exponent) = scientific(magnitude, precision.or(Some(6)));
            with_exponent(&mantissa, exponent)
        }
        (_, Some(precision)) => significant(magnitude, precision.max(1)),
        (_, None) => shortest_float(magnitude, -4..6),
    };
    let digits = if verb.is_ascii_uppercase() { digits.to_ascii_uppercase() } else { digits };
    let sign = sign(number.is_sign_negative(), spec);
    let zeros = if spec.zero && !spec.minus { spec.width.saturating_sub(sign.len() + digits.len()) } else { 0 };
    format!("{sign}{}{digits}", "0".repeat(zeros))
}

/// For the verbs `v`, `d`, `b`, `o`, `O`, `x` and `X`.
pub(super) fn integer(number: i128, verb: char, spec: Spec) -> String {
    if number == 0 && spec.precision == Some(0) {
        return String::new();
    }
    let magnitude = number.unsigned_abs();
    let (digits, prefix) = match verb {
        'b' => (format!("{magnitude:b}"), "0b"),
        'o' | 'O' => (format!("{magnitude:o}"), "0"),
        'x' => (format!("{magnitude:x}"), "0x"),
        'X' => (format!("{magnitude:X}"), "0X"),
        _ => (magnitude.to_string(), ""),
    };
    let sign = sign(number < 0, spec);
    let least =
        spec.precision.unwrap_or(if spec.zero && !spec.minus { spec.width.saturating_sub(sign.len()) } else { 0 });
    let digits = "0".repeat(least.saturating_sub(digits.len())) + &digits;
    let prefix = if spec.sharp && !(prefix == "0" && digits.starts_with('0')) { prefix } else { "" };
    format!("{sign}{}{prefix}{digits}", if verb == 'O' { "0o" } else { "" })
}
