//! A cursor over the source that knows delimiters, trim markers and comments.

use memchr::memmem;

use super::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::format::first_char;

pub(super) struct Scanner<'a> {
    pub source: Source<'a>,
    pub rest: &'a [u8],
    pub line: u32,
}

pub(super) fn syntax(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Syntax, message)
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

impl<'a> Scanner<'a> {
    pub fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(count.min(self.rest.len()));
        self.line = self.line.saturating_add(memchr::memchr_iter(b'\n', taken).count() as u32);
        self.rest = rest;
        taken
    }

    pub fn eat(&mut self, expected: &[u8]) -> bool {
        let found = self.rest.starts_with(expected);
        if found {
            self.take(expected.len());
        }
        found
    }

    /// Reads the text before the next action and opens that action. The flag is false at the end of the source.
    pub fn text(&mut self) -> (&'a [u8], bool) {
        let Some(length) = memmem::find(self.rest, self.source.left) else {
            return (self.take(usize::MAX), false);
        };
        let mut text = self.take(length);
        self.take(self.source.left.len());
        if matches!(self.rest, [b'-', next, ..] if is_space(next)) {
            self.take(2);
            text = &text[..text.len() - text.iter().rev().take_while(|byte| is_space(byte)).count()];
        }
        (text, true)
    }

    /// Skips the action just opened if it is a comment.
    pub fn comment(&mut self) -> Result<bool> {
        if !self.eat(b"/*") {
            return Ok(false);
        }
        let length = memmem::find(self.rest, b"*/").ok_or_else(|| syntax("the comment is not closed"))?;
        self.take(length + 2);
        if !self.at_close() {
            return Err(syntax("a comment must end right at the closing delimiter"));
        }
        self.close().map(|()| true)
    }

    fn at_trimming_close(&self) -> bool {
        matches!(self.rest, [space, b'-', rest @ ..] if is_space(space) && rest.starts_with(self.source.right))
    }

    pub fn at_close(&self) -> bool {
        self.at_trimming_close() || self.rest.starts_with(self.source.right)
    }

    pub fn close(&mut self) -> Result<()> {
        self.skip_space();
        if self.at_trimming_close() {
            self.take(2 + self.source.right.len());
            self.take(self.rest.iter().take_while(|byte| is_space(byte)).count());
        } else if !self.eat(self.source.right) {
            return Err(self.unexpected());
        }
        Ok(())
    }

    /// Leaves the space that belongs to a trim marker. Tells whether it moved.
    pub fn skip_space(&mut self) -> bool {
        let before = self.rest.len();
        while self.rest.first().is_some_and(is_space) && !self.at_close() {
            self.take(1);
        }
        self.rest.len() < before
    }

    /// The letters, digits and underscores at the cursor.
    pub fn peek_word(&self) -> &'a str {
        let mut length = 0;
        while let Some((char, width)) = first_char(&self.rest[length..])
            && (char == '_' || char.is_alphanumeric())
        {
            length += width;
        }
        std::str::from_utf8(&self.rest[..length]).unwrap_or_default()
    }

    pub fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.take(word.len());
        word
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.skip_space();
        self.peek_word() == word && self.eat(word.as_bytes())
    }

    pub fn quote(&self, name: &str) -> String {
        crate::error::quote_name(self.source.file.as_deref(), name)
    }

    pub fn unexpected(&self) -> Error {
        match first_char(self.rest) {
            None => syntax("the action is not closed"),
            Some(_) if self.at_close() => syntax("the action ends too early"),
            Some((char, _)) if self.source.file.is_some() => syntax(format!("unexpected {char:?} in the action")),
            Some(_) => syntax("unexpected character in the action"),
        }
    }
}
