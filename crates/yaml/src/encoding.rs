//! Bytes to text.

use std::borrow::Cow;

use crate::Error;

/// Decodes UTF-8, or UTF-16 that starts with a byte order mark. The mark is dropped.
pub fn decode(input: &[u8]) -> Result<Cow<'_, str>, Error> {
    match input {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes).map(Cow::Owned),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes).map(Cow::Owned),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => str::from_utf8(rest).map(Cow::Borrowed).map_err(|error| {
            let valid = String::from_utf8_lossy(&rest[..error.valid_up_to()]);
            error_after(&valid, "the text is neither UTF-8 nor UTF-16 with a byte order mark")
        }),
    }
}

fn utf16(input: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, odd_byte) = input.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| error_after(&text, "the text is not valid UTF-16"))?);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(error_after(&text, "the UTF-16 text ends in half a character")) }
}

fn error_after(valid: &str, message: &str) -> Error {
    let last_line = valid.rsplit('\n').next().unwrap_or_default();
    Error::new(valid.matches('\n').count() + 1, last_line.chars().count() + 1, message)
}
