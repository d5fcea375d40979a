//! What the text of a scalar means.

use std::borrow::Cow;

use base64::Engine;
use serde_json::Value;

pub enum Scalar<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(Cow<'a, str>),
}

impl<'a> Scalar<'a> {
    /// Reads a scalar that has no quotes and no tag.
    pub fn plain(text: Cow<'a, str>) -> Self {
        match &*text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Self::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Self::Bool(false),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            other => number(other).unwrap_or(Self::Text(text)),
        }
    }

    /// Reads a scalar with the tag `!!name`.
    pub fn tagged(name: &str, text: Cow<'a, str>) -> Result<Self, String> {
        let mismatch = || format!("the value does not fit its tag `!!{name}`");
        match name {
            "null" | "bool" | "int" | "float" => match (name, Self::plain(text)) {
                ("float", Self::Integer(integer)) => Ok(Self::Float(integer as f64)),
                ("null", fit @ Self::Null)
                | ("bool", fit @ Self::Bool(_))
                | ("int", fit @ Self::Integer(_))
                | ("float", fit @ Self::Float(_)) => Ok(fit),
                _ => Err(mismatch()),
            },
            "binary" => {
                let encoded = text.replace(['\r', '\n'], "");
                let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).map_err(|_| mismatch())?;
                let decoded = String::from_utf8(bytes).map_err(|_| "a `!!binary` value must decode to UTF-8 text")?;
                Ok(Self::Text(decoded.into()))
            }
            _ => Ok(Self::Text(text)),
        }
    }

    pub fn into_value(self) -> Result<Value, &'static str> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => flag.into(),
            Self::Integer(integer) => integer.into(),
            Self::Float(float) if float.is_finite() => from_float(float),
            Self::Float(_) => return Err("infinity and not-a-number do not exist in JSON; quote the value"),
            Self::Text(text) => text.into_owned().into(),
        })
    }

    pub fn into_key(self) -> Result<String, &'static str> {
        Ok(match self {
            Self::Null => return Err("a key cannot be null; quote it"),
            Self::Bool(flag) => flag.to_string(),
            Self::Integer(integer) => integer.to_string(),
            // kubectl names such a key with single precision.
            Self::Float(float) if (float as f32).is_finite() => go_float(float as f32),
            Self::Float(_) => return Err("this key is read as a number that is out of range; quote it"),
            Self::Text(text) => text.into_owned(),
        })
    }
}

fn number(text: &str) -> Option<Scalar<'static>> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '+' | '-' | '.')) {
        return None;
    }
    let grouped = text.contains('_') && !text.starts_with('.');
    let text = if grouped { Cow::Owned(text.replace('_', "")) } else { Cow::Borrowed(text) };
    integer(&text).or_else(|| {
        // Rust's parser also takes words such as `+infinity`, which the filter drops along with overflows.
        text.parse().ok().filter(|float: &f64| float.is_finite()).map(Scalar::Float)
    })
}

fn integer(text: &str) -> Option<Scalar<'static>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let size = u64::from_str_radix(digits, radix).ok()?;
    match i64::try_from(if text.starts_with('-') { -i128::from(size) } else { i128::from(size) }) {
        Ok(integer) => Some(Scalar::Integer(integer)),
        Err(_) => (unsigned.len() == text.len()).then_some(Scalar::Float(size as f64)),
    }
}

/// A whole number becomes an integer, as it does on its way through Go's JSON.
pub fn from_float(float: f64) -> Value {
    float.to_string().parse::<i64>().map_or_else(|_| float.into(), Value::from)
}

/// The shortest form of a finite number, in the notation of Go's `%g`.
pub fn go_float(float: impl std::fmt::Display + std::fmt::LowerExp) -> String {
    let scientific = format!("{float:e}");
    match scientific.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => float.to_string(),
    }
}
