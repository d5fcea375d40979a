//! One value under one verb.

use super::{Spec, is_printable, numbers, push_quoted, units};
use crate::budget::Budget;
use crate::error::{Result, fault};
use crate::value::{IntType, Record, Text, Value};

pub(super) struct Printer<'a> {
    pub out: Vec<u8>,
    pub budget: &'a Budget,
}

impl Printer<'_> {
    pub fn push(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    pub fn value(&mut self, value: &Value, verb: char, spec: Spec, depth: usize) -> Result<()> {
        self.budget.visit(depth)?;
        let go_syntax = verb == 'v' && spec.sharp;
        // With `v`, the flags + and # choose a layout and lose their usual meaning.
        let plain = if verb == 'v' { Spec { plus: false, sharp: false, ..spec } } else { spec };
        match (value, verb) {
            (Value::Nil, 'T') => self.padded(b"<nil>", spec),
            (_, 'T') => self.string(value.type_name().as_bytes(), 's', spec),
            (Value::List(_) | Value::Map(_) | Value::Record(_) | Value::Bytes(_), 'p') => Err(unsupported("%p")),
            (Value::List(_) | Value::Map(_) | Value::Record(_) | Value::Bytes(_), 'w') => Err(unsupported("%w")),
            (Value::Nil, _) if depth > 0 => {
                self.padded(if go_syntax { b"interface {}(nil)" } else { b"<nil>" }, Spec::default())
            }
            (Value::Nil, 'v') => self.padded(b"<nil>", spec),
            (Value::Bool(flag), 'v' | 't') => self.padded(flag.to_string().as_bytes(), spec),
            (Value::Uint(_) | Value::Int(_, IntType::Uint8 | IntType::Uint32), 'v') if go_syntax => {
                self.value(value, 'x', spec, depth)
            }
            (Value::Int(..) | Value::Uint(_), 'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X' | 'c' | 'q' | 'U') => {
                self.integer(value.as_integer().unwrap_or_default(), verb, plain)
            }
            (Value::Float(_), 'b' | 'x' | 'X') => Err(unsupported("%b or %x of a float (convert it with int)")),
            (Value::Float(_), 'e' | 'E' | 'f' | 'F' | 'g' | 'G') if spec.sharp => {
                Err(unsupported("the flag # on a float"))
            }
            (Value::Float(number), 'v' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G') => {
                self.padded(numbers::float(*number, verb, plain).as_bytes(), Spec { zero: false, ..spec })
            }
            (Value::String(text), 'v') => self.string(text, if go_syntax { 'q' } else { 's' }, plain),
            (Value::String(text) | Value::Bytes(text), 's' | 'q' | 'x' | 'X') => self.string(text, verb, spec),
            (Value::Bytes(bytes), _) => {
                let items = bytes.iter().map(|byte| (None, Value::Int((*byte).into(), IntType::Uint8)));
                self.members(("[]byte", "[", "]"), items, verb, spec, depth)
            }
            (Value::List(list), _) => self.members(
                (value.type_name(), "[", "]"),
                list.iter().map(|item| (None, item.clone())),
                verb,
                spec,
                depth,
            ),
            (Value::Map(map), _) => {
                let _snapshot = map.charge_snapshot();
                let entries = map.entries().into_iter().map(|(key, item)| (Some(Value::String(key)), item));
                self.members((value.type_name(), "map[", "]"), entries, verb, spec, depth)
            }
            (Value::Record(record), _) => self.record(record, verb, spec, depth),
            _ => {
                self.push(&format!("%!{verb}("));
                self.typed(value, spec)?;
                self.push(")");
                Ok(())
            }
        }
    }

    /// `type=value`, as in Go's notes on a verb that does not fit.
    pub fn typed(&mut self, value: &Value, spec: Spec) -> Result<()> {
        self.push(value.type_name());
        if value.is_nil() {
            return Ok(());
        }
        self.push("=");
        let spec = Spec { sharp: false, ..spec };
        let verb = match value {
            Value::Int(..) | Value::Uint(_) => 'd',
            Value::Float(_) => 'g',
            _ => 'v',
        };
        self.value(value, verb, spec, 0)
    }

    fn members(
        &mut self,
        (type_name, open, close): (&str, &str, &str),
        members: impl Iterator<Item = (Option<Value>, Value)>,
        verb: char,
        spec: Spec,
        depth: usize,
    ) -> Result<()> {
        let go_syntax = verb == 'v' && spec.sharp;
        self.push(&if go_syntax { format!("{type_name}{{") } else { open.to_owned() });
        for (index, (key, item)) in members.enumerate() {
            if index > 0 {
                self.push(if go_syntax { ", " } else { " " });
            }
            if let Some(key) = key {
                self.value(&key, verb, spec, depth + 1)?;
                self.push(":");
            }
            self.value(&item, verb, spec, depth + 1)?;
        }
        self.push(if go_syntax { "}" } else { close });
        self.budget.room_for(self.out.len())
    }

    fn record(&mut self, record: &Record, verb: char, spec: Spec, depth: usize) -> Result<()> {
        match &record.printed {
            _ if record.is_partial => Err(unsupported("a struct that is known only in part")),
            _ if verb == 'v' && spec.sharp => Err(unsupported("%#v of a struct")),
            Some(printed) if "vsqxX".contains(verb) => self.string(printed.as_bytes(), verb, spec),
            Some(_) => Err(unsupported("this verb on a struct")),
            None => {
                let label = |name: &String| (verb == 'v' && spec.plus).then(|| name.as_str().into());
                let fields = record.fields.iter().map(|(name, item)| (label(name), item.clone()));
                self.members(("", "{", "}"), fields, verb, spec, depth)
            }
        }
    }

    fn integer(&mut self, number: i128, verb: char, spec: Spec) -> Result<()> {
        let char = u32::try_from(number).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER);
        let spaces_only = Spec { zero: false, ..spec };
        match verb {
            'c' => self.padded(char.to_string().as_bytes(), spec),
            'q' => {
                let mut quoted = Vec::new();
                push_quoted(&mut quoted, char.to_string().as_bytes(), b'\'', spec.plus, self.budget)?;
                self.padded(&quoted, spec)
            }
            'U' => {
                let least = Spec { precision: Some(spec.precision.unwrap_or(0).max(4)), ..Spec::default() };
                let digits = numbers::integer((number as u64).into(), 'X', least);
                let shown = if spec.sharp && is_printable(char) { format!(" '{char}'") } else { String::new() };
                self.padded(format!("U+{digits}{shown}").as_bytes(), spaces_only)
            }
            _ => self.padded(numbers::integer(number, verb, spec).as_bytes(), spaces_only),
        }
    }

    fn string(&mut self, text: &[u8], verb: char, spec: Spec) -> Result<()> {
        if verb == 'x' || verb == 'X' {
            let text = &text[..text.len().min(spec.precision.unwrap_or(usize::MAX))];
            let mut hex = Vec::new();
            for (index, byte) in text.iter().enumerate() {
                hex.extend((spec.space && index > 0).then_some(b' '));
                if spec.sharp && (spec.space || index == 0) {
                    hex.extend(b"0x");
                }
                hex.extend([byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
                self.budget.room_for(hex.len())?;
            }
            return self.padded(&if verb == 'X' { hex.to_ascii_uppercase() } else { hex }, spec);
        }
        let length = |count| units(text).take(count).map(|unit| unit.map_or(1, char::len_utf8)).sum();
        let text = &text[..spec.precision.map_or(text.len(), length)];
        let fits_backquotes =
            |char: char| char == '\t' || !(char.is_ascii_control() || char == '`' || char == '\u{feff}');
        if verb != 'q' {
            self.padded(text, spec)
        } else if spec.sharp && units(text).all(|unit| unit.is_ok_and(fits_backquotes)) {
            self.padded(&[b"`", text, b"`"].concat(), spec)
        } else {
            let mut quoted = Vec::new();
            push_quoted(&mut quoted, text, b'"', spec.plus, self.budget)?;
            self.padded(&quoted, spec)
        }
    }

    fn padded(&mut self, text: &[u8], spec: Spec) -> Result<()> {
        let padding = spec.width - units(text).take(spec.width).count();
        self.budget.room_for(self.out.len() + text.len() + padding)?;
        let (before, after) = if spec.minus { (0, padding) } else { (padding, 0) };
        self.out.resize(self.out.len() + before, if spec.zero { b'0' } else { b' ' });
        self.out.extend_from_slice(text);
        self.out.resize(self.out.len() + after, b' ');
        Ok(())
    }
}

fn unsupported(what: &str) -> crate::Error {
    fault(format!("{what} is not supported"))
}

/// `%v`.
pub(crate) fn display(value: &Value, budget: &Budget) -> Result<Text> {
    match value {
        Value::String(text) => Ok(text.clone()),
        _ => print(std::slice::from_ref(value), false, budget).map(Text::new),
    }
}

/// `print` puts a space between two operands that are not strings, `println` between any two.
pub(crate) fn print(values: &[Value], always_space: bool, budget: &Budget) -> Result<Vec<u8>> {
    let is_string = |value: &Value| matches!(value, Value::String(_));
    let mut printer = Printer { out: Vec::new(), budget };
    for (index, value) in values.iter().enumerate() {
        if index > 0 && (always_space || !(is_string(value) || is_string(&values[index - 1]))) {
            printer.out.push(b' ');
        }
        printer.value(value, 'v', Spec::default(), 0)?;
    }
    Ok(printer.out)
}
