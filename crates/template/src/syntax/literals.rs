//! Strings, characters and numbers as Go writes them.

use super::scanner::{Scanner, syntax};
use crate::error::Result;
use crate::format::{first_char, push_char};
use crate::value::Value;

impl Scanner<'_> {
    pub fn string(&mut self) -> Result<Vec<u8>> {
        if self.eat(b"`") {
            let length = memchr::memchr(b'`', self.rest).ok_or_else(|| syntax("the raw string is not closed"))?;
            let text = self.take(length).iter().copied().filter(|byte| *byte != b'\r').collect();
            self.take(1);
            return Ok(text);
        }
        if !self.eat(b"\"") {
            return Err(syntax("a quoted name is expected"));
        }
        let mut text = Vec::new();
        while !self.eat(b"\"") {
            match self.quoted_unit(b'"')? {
                Unit::Byte(byte) => text.push(byte),
                Unit::Char(char) => push_char(&mut text, char),
            }
        }
        Ok(text)
    }

    pub fn character(&mut self) -> Result<Value> {
        self.take(1);
        let code = match self.quoted_unit(b'\'')? {
            Unit::Byte(byte) => i64::from(byte),
            Unit::Char(char) => i64::from(u32::from(char)),
        };
        if self.eat(b"'") { Ok(Value::int(code)) } else { Err(syntax("the character constant is malformed")) }
    }

    fn quoted_unit(&mut self, quote: u8) -> Result<Unit> {
        let (char, width) = first_char(self.rest)
            .filter(|(char, _)| *char != '\n')
            .ok_or_else(|| syntax("the quoted string is not closed"))?;
        self.take(width);
        if char != '\\' {
            return Ok(Unit::Char(char));
        }
        self.escape(quote).ok_or_else(|| syntax("the quoted string has an invalid escape"))
    }

    fn escape(&mut self, quote: u8) -> Option<Unit> {
        if matches!(self.rest.first()?, b'0'..=b'7') {
            return self.digits(3, 8)?.try_into().ok().map(Unit::Byte);
        }
        Some(match *self.take(1).first()? {
            b'x' => Unit::Byte(self.digits(2, 16)?.try_into().ok()?),
            b'u' => Unit::Char(char::from_u32(self.digits(4, 16)?)?),
            b'U' => Unit::Char(char::from_u32(self.digits(8, 16)?)?),
            byte if byte == quote || byte == b'\\' => Unit::Byte(byte),
            byte => Unit::Byte(7 + b"abtnvfr".iter().position(|letter| *letter == byte)? as u8),
        })
    }

    fn digits(&mut self, count: usize, radix: u32) -> Option<u32> {
        let digits = self.rest.get(..count)?;
        self.take(count);
        digits.iter().try_fold(0, |sum, digit| Some(sum * radix + char::from(*digit).to_digit(radix)?))
    }

    pub fn number(&mut self) -> Result<Value> {
        let mut length = 1;
        while let Some(byte) = self.rest.get(length)
            && !self.rest[length..].starts_with(self.source.right)
            && (byte.is_ascii_alphanumeric()
                || matches!(byte, b'_' | b'.')
                || matches!((self.rest[length - 1], byte), (b'e' | b'E', b'+' | b'-')))
        {
            length += 1;
        }
        let text = String::from_utf8_lossy(self.take(length));
        if let Some(number) = parse_integer(&text) {
            return i64::try_from(number).map(Value::int).map_err(|_| syntax("the integer does not fit 64 bits"));
        }
        let float = text.replace('_', "").parse::<f64>().ok().filter(|float| float.is_finite());
        match float {
            Some(float) if text.contains(['.', 'e', 'E']) => Ok(Value::Float(float)),
            _ => Err(syntax("the number is malformed; complex and hexadecimal floating-point are not supported")),
        }
    }
}

enum Unit {
    Byte(u8),
    Char(char),
}

/// An integer in Go's syntax: a sign, a base prefix or a leading zero for octal, and underscores between digits.
pub(crate) fn parse_integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if unsigned.split('_').any(str::is_empty) || digits.contains(['+', '-']) {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(&digits.replace('_', ""), radix).ok()?);
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}
