//! Builds the value of one YAML section from the parser's events.

use std::borrow::Cow;
use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, StrInput, Tag};
use serde_json::{Map, Value};

use crate::budget::{MAP_BYTES, VALUE_BYTES};
use crate::scalar::Scalar;
use crate::stream::Section;
use crate::{Budget, Document, Error, MAX_DEPTH, too_deep};

/// Reads the section's document, if it has one that is not `null`.
pub fn read(section: Section, budget: &mut Budget) -> Result<Option<Document>, Error> {
    // kubectl ends every line with a newline, which shows in a block scalar at the end of a file.
    let text = match section.text.ends_with('\n') {
        true => Cow::Borrowed(section.text),
        false => Cow::Owned(format!("{}\n", section.text)),
    };
    let options = granit_parser::options! { emit_comments: false };
    let parser = Parser::new_from_str_with_options(&text, options);
    Builder { parser, lines_before: section.lines_before, anchors: HashMap::new(), budget }.document()
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines_before: usize,
    anchors: HashMap<usize, Anchored>,
    budget: &'a mut Budget,
}

struct Anchored {
    value: Value,
    size: Size,
}

/// The parser's id for a node without an anchor.
const NO_ANCHOR: usize = 0;

impl<'a> Builder<'a> {
    fn document(&mut self) -> Result<Option<Document>, Error> {
        let mut document = None;
        let mut is_first = true;
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(document),
                (Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd, _) => {}
                (event, at) if is_first => {
                    is_first = false;
                    let value = self.node(event, at, 0)?;
                    document = (!value.is_null()).then_some(Document { line: self.lines_before + at.line(), value });
                }
                (_, at) => return Err(self.error(at, "a document that follows `...` must start with `---`")),
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Marker), Error> {
        match self.parser.next() {
            Some(Ok((event, span))) => Ok((event, span.start)),
            Some(Err(error)) => Err(match error.kind() {
                // The parser would quote the character, which may be the start of a password.
                ErrorKind::UnexpectedCharacter { .. } => {
                    self.error(*error.marker(), "this character is not allowed here; quote the value")
                }
                ErrorKind::RecursionLimitExceeded => self.error(*error.marker(), too_deep()),
                _ => self.error(*error.marker(), error.info()),
            }),
            None => Ok((Event::StreamEnd, Marker::new(0, 1, 0))),
        }
    }

    fn error(&self, at: Marker, message: impl Into<String>) -> Error {
        Error::new(self.lines_before + at.line(), at.col() + 1, message)
    }

    /// `depth` is the number of collections around the node.
    fn node(&mut self, event: Event<'a>, at: Marker, depth: usize) -> Result<Value, Error> {
        let bytes = if matches!(event, Event::MappingStart(..)) { MAP_BYTES } else { 2 * VALUE_BYTES };
        self.budget.parse(bytes).map_err(|cause| self.error(at, cause))?;
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let scalar = self.scalar(text, style, tag.as_deref(), at)?;
                (scalar.into_value().map_err(|cause| self.error(at, cause))?, anchor)
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if depth == MAX_DEPTH => {
                return Err(self.error(at, too_deep()));
            }
            Event::SequenceStart(_, anchor, _) => (self.list(depth + 1)?, anchor),
            Event::MappingStart(_, anchor, _) => (self.map(depth + 1)?, anchor),
            Event::Alias(anchor) => return self.alias(anchor, at, depth),
            _ => return Err(self.error(at, "expected a value")),
        };
        self.remember(anchor, &value, at)?;
        Ok(value)
    }

    fn scalar(
        &self,
        text: Cow<'a, str>,
        style: ScalarStyle,
        tag: Option<&Tag>,
        at: Marker,
    ) -> Result<Scalar<'a>, Error> {
        match tag {
            Some(tag) => match format!("{}{}", tag.handle(), tag.suffix()).strip_prefix("tag:yaml.org,2002:") {
                Some(name) => Scalar::tagged(name, text).map_err(|cause| self.error(at, cause)),
                None => Ok(Scalar::Text(text)),
            },
            None if style == ScalarStyle::Plain => Ok(Scalar::plain(text)),
            None => Ok(Scalar::Text(text)),
        }
    }

    fn list(&mut self, depth: usize) -> Result<Value, Error> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => {
                    items.shrink_to_fit();
                    return Ok(Value::Array(items));
                }
                (event, at) => items.push(self.node(event, at, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, Error> {
        let mut entries = Map::new();
        loop {
            let key = match self.next()? {
                (Event::MappingEnd, _) => return Ok(Value::Object(entries)),
                (Event::Scalar(text, style, _, tag), _) if is_merge_key(&text, style, tag.as_deref()) => None,
                (event, at) => Some(self.key(event, at, depth)?),
            };
            let (event, at) = self.next()?;
            let value = self.node(event, at, depth)?;
            match key {
                Some(key) => drop(entries.insert(key, value)),
                None => {
                    merge(&mut entries, value).ok_or_else(|| self.error(at, "`<<` takes a map or a list of maps"))?
                }
            }
        }
    }

    fn key(&mut self, event: Event<'a>, at: Marker, depth: usize) -> Result<String, Error> {
        self.budget.hold(2 * VALUE_BYTES).map_err(|cause| self.error(at, cause))?;
        let scalar = match event {
            Event::Scalar(text, style, NO_ANCHOR, tag) => self.scalar(text, style, tag.as_deref(), at)?,
            other => match self.node(other, at, depth)? {
                Value::Null => Scalar::Null,
                Value::Bool(flag) => Scalar::Bool(flag),
                Value::Number(number) => Scalar::plain(number.to_string().into()),
                Value::String(text) => Scalar::Text(text.into()),
                Value::Array(_) | Value::Object(_) => {
                    return Err(self.error(at, "a key cannot be a list or a map; is this an unrendered `{{ }}`?"));
                }
            },
        };
        scalar.into_key().map_err(|cause| self.error(at, cause))
    }

    fn remember(&mut self, anchor: usize, value: &Value, at: Marker) -> Result<(), Error> {
        if anchor != NO_ANCHOR {
            let size = Size::of(value);
            self.charge(size, at)?;
            self.anchors.insert(anchor, Anchored { value: value.clone(), size });
        }
        Ok(())
    }

    fn alias(&mut self, anchor: usize, at: Marker, depth: usize) -> Result<Value, Error> {
        let Some(size) = self.anchors.get(&anchor).map(|anchored| anchored.size) else {
            return Err(self.error(at, "an alias cannot stand inside its own anchor"));
        };
        if depth + size.depth > MAX_DEPTH {
            return Err(self.error(at, too_deep()));
        }
        self.charge(size, at)?;
        Ok(self.anchors[&anchor].value.clone())
    }

    fn charge(&mut self, size: Size, at: Marker) -> Result<(), Error> {
        self.budget.copy(size.bytes).map_err(|cause| self.error(at, cause))
    }
}

/// Kustomize and yq write the key with its tag.
fn is_merge_key(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> bool {
    let is_merge = |tag: &Tag| matches!(&*format!("{}{}", tag.handle(), tag.suffix()), "tag:yaml.org,2002:merge" | "!");
    text == "<<" && tag.map_or(style == ScalarStyle::Plain, is_merge)
}

/// A merge overrides the keys written before it, and in a list of maps the first one wins.
fn merge(entries: &mut Map<String, Value>, source: Value) -> Option<()> {
    let sources = match source {
        Value::Array(sources) => sources,
        single => vec![single],
    };
    for source in sources.into_iter().rev() {
        let Value::Object(source) = source else { return None };
        entries.extend(source);
    }
    Some(())
}

/// An estimate of what a copy of a value costs.
#[derive(Clone, Copy)]
struct Size {
    bytes: usize,
    depth: usize,
}

impl Size {
    fn of(value: &Value) -> Self {
        let own = VALUE_BYTES;
        match value {
            Value::String(text) => Self { bytes: own + text.len(), depth: 0 },
            Value::Array(items) => Self::around(own, items.iter()),
            Value::Object(entries) => {
                let keys: usize = entries.keys().map(|key| own + key.len()).sum();
                Self::around(MAP_BYTES + keys, entries.values())
            }
            _ => Self { bytes: own, depth: 0 },
        }
    }

    fn around<'v>(bytes: usize, children: impl Iterator<Item = &'v Value>) -> Self {
        children.map(Self::of).fold(Self { bytes, depth: 1 }, |total, child| Self {
            bytes: total.bytes + child.bytes,
            depth: total.depth.max(child.depth + 1),
        })
    }
}
