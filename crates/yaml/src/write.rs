//! Writes YAML as Helm's `toYaml` does. Templates hash that text into Pod annotations, so key order, quoting and
//! line folding all matter: one different byte restarts a workload.

use std::cmp::Ordering;

use serde_json::{Map, Number, Value};

use crate::scalar::{self, Scalar};

/// A scalar is folded at the first space after this column.
const FOLD_COLUMN: usize = 80;
/// A longer key is written after `?`.
const LONGEST_INLINE_KEY: usize = 128;
const STEP: usize = 2;

/// One document that ends in a newline, with sorted keys. Any string that would be read as another type is quoted.
pub fn to_string(value: &Value) -> String {
    to_string_escaping(value, |_| false)
}

/// As [`to_string`], with further characters written as escapes. Line feeds need none.
pub fn to_string_escaping(value: &Value, also: fn(char) -> bool) -> String {
    let mut writer = Writer { out: String::new(), column: 0, also_escaped: also };
    writer.node(value, 0, STEP);
    writer.end_line();
    writer.out
}

struct Writer {
    out: String,
    column: usize,
    also_escaped: fn(char) -> bool,
}

impl Writer {
    /// Starts at the cursor. Further entries of a collection go to `indent`, further lines of a string to `text_indent`.
    fn node(&mut self, value: &Value, indent: usize, text_indent: usize) {
        match value {
            Value::Null => self.put("null"),
            Value::Bool(flag) => self.put(if *flag { "true" } else { "false" }),
            Value::Number(number) => self.put(&number_text(number)),
            Value::String(text) => self.string(text, self.style_of(text), Some(text_indent)),
            Value::Array(items) if items.is_empty() => self.put("[]"),
            Value::Object(entries) if entries.is_empty() => self.put("{}"),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        self.start_line(indent);
                    }
                    self.put("- ");
                    self.node(item, indent + STEP, indent + STEP);
                }
            }
            Value::Object(entries) => {
                for (index, (key, item)) in sorted(entries).into_iter().enumerate() {
                    if index > 0 {
                        self.start_line(indent);
                    }
                    self.entry(key, item, indent);
                }
            }
        }
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) {
        let inner = indent + STEP;
        let style = if key == "<<" { Style::Double } else { self.style_of(key) };
        if key.len() > LONGEST_INLINE_KEY || key.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']) {
            self.put("? ");
            self.string(key, style, Some(inner));
            self.start_line(indent);
            self.put(": ");
            return self.node(value, inner, inner);
        }
        self.string(key, style, None);
        self.put(":");
        let value_indent = if value.is_array() { indent } else { inner };
        match value {
            Value::Array(items) if !items.is_empty() => self.start_line(value_indent),
            Value::Object(entries) if !entries.is_empty() => self.start_line(value_indent),
            _ => self.put(" "),
        }
        self.node(value, value_indent, inner);
    }

    /// Without an indent the string stays on one line.
    fn string(&mut self, text: &str, style: Style, indent: Option<usize>) {
        let quote = match (style, indent) {
            (Style::Literal, Some(indent)) => return self.literal(text, indent),
            (Style::Plain, _) => "",
            (Style::Single, _) => "'",
            (Style::Double | Style::Literal, _) => "\"",
        };
        self.put(quote);
        for (offset, character) in text.char_indices() {
            let rest = &text[offset + character.len_utf8()..];
            let may_fold = character == ' '
                && self.column > FOLD_COLUMN
                && offset > 0
                && !text[..offset].ends_with(' ')
                && !rest.is_empty()
                && (style == Style::Double || !rest.starts_with(' '));
            match (character, quote, indent) {
                (_, _, Some(indent)) if may_fold => {
                    self.start_line(indent);
                    self.put(if rest.starts_with(' ') { "\\" } else { "" });
                }
                ('\'', "'", _) => self.put("''"),
                (_, "\"", _) if matches!(character, '\n' | '"' | '\\') || self.escapes(character) => {
                    self.put(&escape(character));
                }
                _ => {
                    self.out.push(character);
                    self.column += 1;
                }
            }
        }
        self.put(quote);
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.put(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
        self.put(match text.strip_suffix('\n') {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+",
            Some(_) => "",
        });
        self.end_line();
        for line in text.split_terminator('\n') {
            if !line.is_empty() {
                self.start_line(indent);
                self.out.push_str(line);
            }
            self.out.push('\n');
            self.column = 0;
        }
    }

    fn escapes(&self, character: char) -> bool {
        needs_escape(character) || (character != '\n' && (self.also_escaped)(character))
    }

    fn style_of(&self, text: &str) -> Style {
        if text.contains(|character| self.escapes(character)) { Style::Double } else { Style::of(text) }
    }

    fn put(&mut self, ascii: &str) {
        self.out.push_str(ascii);
        self.column += ascii.len();
    }

    fn end_line(&mut self) {
        if self.column > 0 {
            self.out.push('\n');
            self.column = 0;
        }
    }

    fn start_line(&mut self, indent: usize) {
        self.end_line();
        self.out.extend(std::iter::repeat_n(' ', indent));
        self.column = indent;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Plain,
    Single,
    Double,
    Literal,
}

impl Style {
    fn of(text: &str) -> Self {
        if text.contains('\n') {
            if text.ends_with(' ') || text.contains(" \n") { Self::Double } else { Self::Literal }
        } else if !matches!(Scalar::plain(text.into()), Scalar::Text(_)) || is_base_60(text) || is_timestamp(text) {
            Self::Double
        } else if looks_like_syntax(text) {
            Self::Single
        } else {
            Self::Plain
        }
    }
}

fn looks_like_syntax(text: &str) -> bool {
    text.starts_with(|first| " #,[]{}&*!|>'\"%@`".contains(first))
        || ["---", "...", "- ", "? "].iter().any(|start| text.starts_with(start))
        || matches!(text, "-" | "?")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
}

fn needs_escape(character: char) -> bool {
    !matches!(character, '\n' | ' '..='~' | '\u{A0}'..='\u{FFFD}')
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{FEFF}')
}

fn escape(character: char) -> String {
    let letter = match character {
        '\0' => '0',
        '\u{7}' => 'a',
        '\u{8}' => 'b',
        '\t' => 't',
        '\n' => 'n',
        '\u{B}' => 'v',
        '\u{C}' => 'f',
        '\r' => 'r',
        '\u{1B}' => 'e',
        '"' | '\\' => character,
        '\u{85}' => 'N',
        '\u{2028}' => 'L',
        '\u{2029}' => 'P',
        ..='\u{FF}' => return format!("\\x{:02X}", u32::from(character)),
        '\u{100}'..='\u{FFFF}' => return format!("\\u{:04X}", u32::from(character)),
        _ => return format!("\\U{:08X}", u32::from(character)),
    };
    format!("\\{letter}")
}

fn is_digits(text: &str, lengths: std::ops::RangeInclusive<usize>) -> bool {
    lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_at_most(text: &str, most: u8) -> bool {
    is_digits(text, 1..=2) && text.parse::<u8>().is_ok_and(|number| number <= most)
}

/// kubectl reads `1:30` as text, but other YAML 1.1 readers make it 90.
fn is_base_60(text: &str) -> bool {
    let is_grouped = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    whole.split_once(':').is_some_and(|(first, rest)| {
        first.starts_with(|start: char| start.is_ascii_digit())
            && is_grouped(first)
            && is_grouped(fraction)
            && rest.split(':').all(|part| is_at_most(part, 59))
    })
}

fn is_timestamp(text: &str) -> bool {
    let Some((year, rest)) = text.split_once('-').filter(|(year, _)| is_digits(year, 4..=4)) else { return false };
    let Some((month, rest)) = rest.split_once('-') else { return false };
    let (day, time) = rest.split_at(rest.find(['T', 't', ' ']).unwrap_or(rest.len()));
    let is_leap = year.parse::<u16>().is_ok_and(|year| year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    let days = match month.parse::<u8>() {
        Ok(2) => 28 + u8::from(is_leap),
        Ok(4 | 6 | 9 | 11) => 30,
        Ok(1..=12) => 31,
        _ => return false,
    };
    let is_clock = |clock: &str| {
        let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, "0"));
        let parts: Vec<_> = clock.split(':').collect();
        is_digits(fraction, 1..=usize::MAX)
            && matches!(parts[..], [h, m, s] if is_at_most(h, 23) && is_at_most(m, 59) && is_at_most(s, 59))
    };
    let is_offset = |zone: &str| zone.split_once(':').is_some_and(|(h, m)| is_digits(h, 2..=2) && is_digits(m, 2..=2));
    let is_time = match time.split_at_checked(1) {
        None => true,
        Some((" ", clock)) => is_clock(clock),
        Some((_, zoned)) => match zoned.rsplit_once(['+', '-']) {
            Some((clock, zone)) => is_clock(clock) && is_offset(zone),
            None => zoned.strip_suffix('Z').is_some_and(is_clock),
        },
    };
    is_digits(month, 1..=2) && is_at_most(day, days) && !day.trim_matches('0').is_empty() && is_time
}

fn number_text(number: &Number) -> String {
    let Some(float) = number.as_f64().filter(|_| number.is_f64()) else { return number.to_string() };
    let in_full = float.to_string();
    match (in_full.parse::<i64>(), in_full.parse::<u64>()) {
        (Ok(integer), _) => integer.to_string(),
        (_, Ok(_)) => in_full,
        _ => scalar::go_float(float),
    }
}

fn sorted(entries: &Map<String, Value>) -> Vec<(&String, &Value)> {
    merge_sort(entries.iter().collect())
}

/// The order is not transitive for every mix of digits and letters, and the standard sort may panic then.
fn merge_sort<'a>(mut entries: Vec<(&'a String, &'a Value)>) -> Vec<(&'a String, &'a Value)> {
    if entries.is_sorted_by(|left, right| natural_order(left.0, right.0).is_le()) {
        return entries;
    }
    let mut merged = Vec::with_capacity(entries.len());
    let mut later = merge_sort(entries.split_off(entries.len() / 2)).into_iter().peekable();
    for entry in merge_sort(entries) {
        merged.extend(std::iter::from_fn(|| later.next_if(|other| natural_order(other.0, entry.0).is_lt())));
        merged.push(entry);
    }
    merged.extend(later);
    merged
}

/// Runs of digits compare as numbers, and letters come after all other characters.
fn natural_order(left: &str, right: &str) -> Ordering {
    let Some(((at, l), r)) = left.char_indices().zip(right.chars()).find(|((_, l), r)| l != r) else {
        return left.len().cmp(&right.len());
    };
    if l.is_alphabetic() || r.is_alphabetic() {
        return (l.is_alphabetic(), l).cmp(&(r.is_alphabetic(), r));
    }
    let zeros_count = left[..at].bytes().rev().take_while(u8::is_ascii_digit).any(|digit| digit != b'0');
    let run = |text: &str| {
        text[at..]
            .bytes()
            .take_while(u8::is_ascii_digit)
            .fold((i64::from(zeros_count), 0), |(number, length), digit| {
                (number.wrapping_mul(10).wrapping_add(i64::from(digit - b'0')), length + 1)
            })
    };
    (run(left), l).cmp(&(run(right), r))
}
