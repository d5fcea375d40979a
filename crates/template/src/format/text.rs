//! Characters in strings that need not be UTF-8.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicodeRange, HirKind};

use crate::budget::Budget;
use crate::error::Result;

/// The characters of a string, and as errors the bytes that belong to none.
pub(crate) fn units(text: &[u8]) -> impl Iterator<Item = Result<char, u8>> {
    text.utf8_chunks()
        .flat_map(|chunk| chunk.valid().chars().map(Ok).chain(chunk.invalid().iter().map(|byte| Err(*byte))))
}

/// The first character and its length. A stray byte reads as U+FFFD of length 1.
pub(crate) fn first_char(text: &[u8]) -> Option<(char, usize)> {
    let unit = units(&text[..text.len().min(4)]).next()?;
    Some(unit.map_or((char::REPLACEMENT_CHARACTER, 1), |char| (char, char.len_utf8())))
}

pub(crate) fn push_char(out: &mut Vec<u8>, char: char) {
    out.extend_from_slice(char.encode_utf8(&mut [0; 4]).as_bytes());
}

/// Letters, marks, numbers, punctuation, symbols and the ASCII space.
pub fn is_printable(char: char) -> bool {
    static PRINTABLE: LazyLock<Vec<ClassUnicodeRange>> =
        LazyLock::new(|| match regex_syntax::parse(r"[\pL\pM\pN\pP\pS]").map(|class| class.into_kind()) {
            Ok(HirKind::Class(Class::Unicode(class))) => class.ranges().to_vec(),
            _ => Vec::new(),
        });
    if char.is_ascii() {
        return !char.is_ascii_control();
    }
    PRINTABLE.get(PRINTABLE.partition_point(|range| range.end() < char)).is_some_and(|range| range.start() <= char)
}

/// Appends a Go string or character literal.
pub(crate) fn push_quoted(out: &mut Vec<u8>, text: &[u8], quote: u8, ascii_only: bool, budget: &Budget) -> Result<()> {
    out.push(quote);
    for unit in units(text) {
        match unit {
            Err(byte) => out.extend(format!("\\x{byte:02x}").bytes()),
            Ok(char) if char == '\\' || char == char::from(quote) => out.extend([b'\\', char as u8]),
            Ok(char) if is_printable(char) && (char.is_ascii() || !ascii_only) => push_char(out, char),
            Ok(char @ '\x07'..='\r') => out.extend([b'\\', b"abtnvfr"[char as usize - 7]]),
            Ok(char @ '\0'..='\x7f') => out.extend(format!("\\x{:02x}", char as u32).bytes()),
            Ok(char @ '\0'..='\u{ffff}') => out.extend(format!("\\u{:04x}", char as u32).bytes()),
            Ok(char) => out.extend(format!("\\U{:08x}", char as u32).bytes()),
        }
        budget.room_for(out.len())?;
    }
    out.push(quote);
    Ok(())
}
