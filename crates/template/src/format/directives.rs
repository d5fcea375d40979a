//! The format string of `printf`. As in Go, a mistake in it shows in the output and is no error.

use super::printer::Printer;
use super::{Spec, first_char};
use crate::budget::Budget;
use crate::error::{Result, fault};
use crate::value::Value;

/// Go's bound on a width or precision.
const LARGEST_COUNT: usize = 1_000_000;

pub(crate) fn printf(format: &[u8], arguments: &[Value], budget: &Budget) -> Result<Vec<u8>> {
    let printer = Printer { out: Vec::new(), budget };
    let mut state = Directives { rest: format, arguments, next: 0, indexed: false, bad_index: false, printer };
    while let Some(at) = memchr::memchr(b'%', state.rest) {
        state.printer.out.extend_from_slice(&state.rest[..at]);
        state.rest = &state.rest[at + 1..];
        state.directive()?;
        budget.step()?;
        budget.room_for(state.printer.out.len())?;
    }
    let mut printer = state.printer;
    printer.out.extend_from_slice(state.rest);
    if !state.indexed && state.next < arguments.len() {
        for (index, extra) in arguments[state.next..].iter().enumerate() {
            printer.push(if index == 0 { "%!(EXTRA " } else { ", " });
            printer.typed(extra, Spec::default())?;
        }
        printer.push(")");
    }
    Ok(printer.out)
}

struct Directives<'a> {
    rest: &'a [u8],
    arguments: &'a [Value],
    next: usize,
    /// Whether a directive chose its argument with `[n]`.
    indexed: bool,
    bad_index: bool,
    printer: Printer<'a>,
}

impl Directives<'_> {
    fn eat(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    fn directive(&mut self) -> Result<()> {
        self.bad_index = false;
        let spec = self.spec()?;
        let Some((verb, length)) = first_char(self.rest) else {
            self.printer.push("%!(NOVERB)");
            return Ok(());
        };
        self.rest = &self.rest[length..];
        match self.arguments.get(self.next) {
            _ if verb == '%' => self.printer.push("%"),
            _ if self.bad_index => self.printer.push(&format!("%!{verb}(BADINDEX)")),
            None => self.printer.push(&format!("%!{verb}(MISSING)")),
            Some(argument) => {
                self.next += 1;
                self.printer.value(argument, verb, spec, 0)?;
            }
        }
        Ok(())
    }

    fn spec(&mut self) -> Result<Spec> {
        let mut spec = Spec::default();
        while let Some((flag, rest)) = self.rest.split_first() {
            match flag {
                b'+' => spec.plus = true,
                b'-' => spec.minus = true,
                b'#' => spec.sharp = true,
                b' ' => spec.space = true,
                b'0' => spec.zero = true,
                _ => break,
            }
            self.rest = rest;
        }
        self.index()?;
        if !self.eat(b'*') {
            spec.width = self.number()?;
        } else if let Some(width) = self.count_argument() {
            spec.minus |= width < 0;
            spec.width = width.unsigned_abs() as usize;
        } else {
            self.printer.push("%!(BADWIDTH)");
        }
        if self.rest.len() > 1 && self.eat(b'.') {
            self.index()?;
            spec.precision = match self.eat(b'*') {
                true => self.count_argument().and_then(|count| count.try_into().ok()),
                false => Some(self.number()?),
            };
            if spec.precision.is_none() {
                self.printer.push("%!(BADPREC)");
            }
        }
        self.index().map(|()| spec)
    }

    fn index(&mut self) -> Result<()> {
        if self.eat(b'[') {
            self.indexed = true;
            let position = self.number()?;
            if !self.eat(b']') {
                return Err(fault("an argument index in the format is malformed"));
            } else if (1..=self.arguments.len()).contains(&position) {
                self.next = position - 1;
            } else {
                self.bad_index = true;
            }
        }
        Ok(())
    }

    fn number(&mut self) -> Result<usize> {
        let mut number = 0;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            number = number * 10 + usize::from(digit - b'0');
            if number > LARGEST_COUNT {
                return Err(fault(format!("a number in the format is above {LARGEST_COUNT}")));
            }
            self.rest = rest;
        }
        Ok(number)
    }

    fn count_argument(&mut self) -> Option<i128> {
        let argument = self.arguments.get(self.next)?;
        self.next += 1;
        argument.as_integer().filter(|count| count.unsigned_abs() <= LARGEST_COUNT as u128)
    }
}
