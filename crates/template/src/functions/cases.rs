//! Letter case and word boundaries.

use std::sync::LazyLock;

use regex::Regex;

use super::{Call, Function, fixed};
use crate::error::Result;
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("upper", 1, |c| convert(c, |_, char| upper(char))),
    fixed("lower", 1, |c| convert(c, |_, char| lower(char))),
    fixed("title", 1, |c| convert(c, |before, char| if separates_words(before) { upper(char) } else { char })),
    fixed("untitle", 1, |c| convert(c, |before, char| if before.is_whitespace() { lower(char) } else { char })),
    fixed("swapcase", 1, |c| convert(c, |_, char| if char.is_uppercase() { lower(char) } else { upper(char) })),
    fixed("nospace", 1, nospace),
    fixed("initials", 1, |c| {
        let words = c.text(0)?.split(|byte| char::from(*byte).is_whitespace());
        Ok(words.filter_map(|word| word.first().copied().map(char::from)).collect::<String>().into())
    }),
    fixed("camelcase", 1, |c| Ok(camel_case(&c.str(0)?).into())),
    fixed("snakecase", 1, |c| separated(c, '_')),
    fixed("kebabcase", 1, |c| separated(c, '-')),
];

/// Go maps one character to one, so `ß` stays as it is.
fn upper(char: char) -> char {
    let mut mapped = char.to_uppercase();
    if mapped.len() == 1 { mapped.next().unwrap_or(char) } else { char }
}

fn lower(char: char) -> char {
    char.to_lowercase().next().unwrap_or(char)
}

fn separates_words(char: char) -> bool {
    if char.is_ascii() { !(char.is_ascii_alphanumeric() || char == '_') } else { char.is_whitespace() }
}

fn convert(call: &Call, after: fn(char, char) -> char) -> Result<Value> {
    let mut before = ' ';
    Ok(call.str(0)?.chars().map(|char| after(std::mem::replace(&mut before, char), char)).collect::<String>().into())
}

/// Sprig reads each byte as a character here, which garbles other than ASCII unless there is nothing to remove.
fn nospace(call: &Call) -> Result<Value> {
    let chars = call.text(0)?.iter().copied().map(char::from);
    if !chars.clone().any(char::is_whitespace) {
        return Ok(call.value(0).clone());
    }
    Ok(chars.filter(|char| !char.is_whitespace()).collect::<String>().into())
}

fn is_connector(char: char) -> bool {
    char == '_' || char == '-' || char.is_whitespace()
}

fn camel_case(text: &str) -> String {
    let words = text.trim_start_matches(is_connector);
    let mut out = text[..text.len() - words.len()].to_owned();
    if words.is_empty() {
        // Sprig doubles the last connector of a text that has nothing else.
        out.extend(text.chars().last());
    }
    let (mut starts_word, mut in_capitals) = (true, false);
    for (at, char) in words.char_indices() {
        if is_connector(char) {
            starts_word = true;
            out.push(char);
        } else if std::mem::take(&mut starts_word) {
            if at > 0 {
                out.pop();
            }
            in_capitals = char.is_uppercase();
            out.push(upper(char));
        } else {
            in_capitals &= char.is_uppercase();
            out.push(if in_capitals { lower(char) } else { char });
        }
    }
    out
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Connector,
    Punctuation,
    Capital,
    Small,
    Digit,
    Other,
}

fn is_punctuation(char: char) -> bool {
    static PUNCTUATION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\pP").ok());
    PUNCTUATION.as_ref().is_some_and(|class| class.is_match(char.encode_utf8(&mut [0; 4])))
}

fn class(char: char) -> Class {
    let is_ideograph = matches!(char, '\u{3400}'..='\u{4d85}' | '\u{4e00}'..='\u{9fcc}' | '\u{20000}'..='\u{2b81d}');
    match char {
        _ if is_connector(char) => Class::Connector,
        _ if char.is_uppercase() => Class::Capital,
        _ if char.is_numeric() => Class::Digit,
        _ if char.is_alphabetic() && !is_ideograph => Class::Small,
        _ if is_punctuation(char) => Class::Punctuation,
        _ => Class::Other,
    }
}

/// The class and length of the first word. `HTTPServer` starts with `HTTP`.
fn first_word(text: &str) -> Option<(Class, usize)> {
    let run = |from: usize, wanted: Class| {
        from + text[from..].find(|char| class(char) != wanted).unwrap_or(text.len() - from)
    };
    let first = text.chars().next()?;
    let length = match class(first) {
        Class::Punctuation => text.find(|char| !is_punctuation(char)).unwrap_or(text.len()),
        Class::Capital => {
            let capitals = run(0, Class::Capital);
            let last = text[..capitals].char_indices().next_back().map_or(0, |(at, _)| at);
            let small = run(capitals, Class::Small);
            if last > 0 && small > capitals { last } else { small }
        }
        other => run(0, other),
    };
    Some((class(first), length))
}

/// A number joins the word before it (`bld4_floor`), unless small letters follow: then it starts a word that runs
/// over all digits and small letters (`duration_2m3s`).
fn separated(call: &Call, separator: char) -> Result<Value> {
    let text = call.str(0)?;
    let (mut rest, mut out) = (&*text, String::new());
    let (mut before, mut in_number) = (Class::Connector, false);
    while let Some((class, length)) = first_word(rest) {
        call.budget().step()?;
        let word;
        (word, rest) = rest.split_at(length);
        let is_boundary = match (before, class) {
            (Class::Connector | Class::Punctuation, _) | (_, Class::Connector | Class::Punctuation) => false,
            (_, Class::Digit | Class::Small) if in_number => false,
            (_, Class::Digit) => first_word(rest).is_some_and(|(next, _)| next == Class::Small),
            _ => true,
        };
        out.extend(is_boundary.then_some(separator));
        out.extend(word.chars().map(|char| if class == Class::Connector { separator } else { lower(char) }));
        in_number = class == Class::Digit || (in_number && class == Class::Small);
        before = class;
    }
    Ok(out.into())
}
