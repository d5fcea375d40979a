//! Values as JSON, in the spelling of Go's `encoding/json`.

use crate::budget::{Budget, Charge};
use crate::error::{Result, fault};
use crate::format::{push_char, shortest_float, units};
use crate::value::{MapType, Text, Value};

/// Charges for the tree that a library is about to build from this JSON or YAML, which can be a hundred times
/// the size of the text.
pub(crate) fn charge_for_tree(text: &[u8], budget: &Budget) -> Result<Charge> {
    let weight = |byte: &u8| match byte {
        b'{' => 640,
        b':' => 192,
        b',' | b'\n' | b'[' => 64,
        _ => 1,
    };
    let bytes = text.iter().map(weight).sum();
    budget.room_for(bytes).map(|()| Charge::new(bytes))
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Compact,
    Pretty,
    /// Compact, with `<`, `>` and `&` left as they are.
    Raw,
}

pub(crate) fn encode(value: &Value, style: Style, budget: &Budget) -> Result<Vec<u8>> {
    let mut encoder = Encoder { out: Vec::new(), style, budget };
    encoder.value(value, 0).map(|()| encoder.out)
}

struct Encoder<'a> {
    out: Vec<u8>,
    style: Style,
    budget: &'a Budget,
}

impl Encoder<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        self.budget.visit(depth)?;
        match value {
            Value::Nil => self.out.extend(b"null"),
            Value::Bool(flag) => self.out.extend(flag.to_string().bytes()),
            Value::Int(number, _) => self.out.extend(number.to_string().bytes()),
            Value::Uint(number) => self.out.extend(number.to_string().bytes()),
            Value::Float(number) if !number.is_finite() => return Err(fault("JSON has no NaN or infinity")),
            Value::Float(number) => {
                self.out.extend(shortest_float(*number, -6..21).replace("e-0", "e-").bytes());
            }
            Value::String(text) => self.string(text)?,
            Value::Bytes(bytes) => self.string(data_encoding::BASE64.encode(bytes).as_bytes())?,
            Value::List(list) if list.is_nil() => self.out.extend(b"null"),
            Value::List(list) => self.members(*b"[]", list.iter().map(|item| (None, item)), depth)?,
            Value::Map(map) if map.map_type() == MapType::NilStrings => self.out.extend(b"null"),
            Value::Record(record) if record.is_partial => return Err(fault("a struct is known only in part")),
            Value::Map(map) => {
                self.members(*b"{}", map.entries().iter().map(|(key, item)| (Some(key.clone()), item)), depth)?;
            }
            Value::Record(record) => match &record.serialized {
                Some(serialized) => self.value(serialized, depth)?,
                None => {
                    let fields = record.fields.iter().map(|(name, item)| (Some(Text::new(name.as_str())), item));
                    self.members(*b"{}", fields, depth)?;
                }
            },
        }
        self.budget.room_for(self.out.len())
    }

    fn members<'v>(
        &mut self,
        [open, close]: [u8; 2],
        members: impl ExactSizeIterator<Item = (Option<Text>, &'v Value)>,
        depth: usize,
    ) -> Result<()> {
        let _snapshot = Charge::new(members.len() * size_of::<(Text, Value)>());
        let is_empty = members.len() == 0;
        self.out.push(open);
        for (index, (key, item)) in members.enumerate() {
            self.out.extend((index > 0).then_some(b','));
            self.new_line(depth + 1);
            if let Some(key) = key {
                self.string(&key)?;
                self.out.push(b':');
                self.out.extend((self.style == Style::Pretty).then_some(b' '));
            }
            self.value(item, depth + 1)?;
        }
        if !is_empty {
            self.new_line(depth);
        }
        self.out.push(close);
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if self.style == Style::Pretty {
            self.out.push(b'\n');
            self.out.resize(self.out.len() + 2 * depth, b' ');
        }
    }

    fn string(&mut self, text: &[u8]) -> Result<()> {
        self.out.push(b'"');
        for unit in units(text) {
            match unit {
                Err(_) => self.out.extend(b"\\ufffd"),
                Ok(char @ ('"' | '\\')) => self.out.extend([b'\\', char as u8]),
                Ok(char @ ('\x08' | '\t' | '\n' | '\x0c' | '\r')) => {
                    self.out.extend([b'\\', b"btnvfr"[char as usize - 8]])
                }
                Ok(char @ ('<' | '>' | '&')) if self.style == Style::Raw => self.out.push(char as u8),
                Ok(char @ ('\0'..='\x1f' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}')) => {
                    self.out.extend(format!("\\u{:04x}", char as u32).bytes());
                }
                Ok(char) => push_char(&mut self.out, char),
            }
            self.budget.room_for(self.out.len())?;
        }
        self.out.push(b'"');
        Ok(())
    }
}
