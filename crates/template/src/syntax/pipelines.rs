//! The inside of an action: declarations, commands and operands.

use std::rc::Rc;

use super::blocks::Parser;
use super::scanner::syntax;
use super::{Command, Operand, Pipeline, Term};
use crate::error::Result;
use crate::value::Value;

impl Parser<'_> {
    pub fn closed_pipeline(&mut self, most_variables: usize) -> Result<Pipeline> {
        let pipeline = self.pipeline(most_variables)?;
        self.scanner.close().map(|()| pipeline)
    }

    fn pipeline(&mut self, most_variables: usize) -> Result<Pipeline> {
        let (variables, assigns) = self.declaration(most_variables)?;
        self.variables.extend(variables.iter().cloned());
        let mut commands = Vec::with_capacity(1);
        while !self.at_pipeline_end() {
            let command = self.command()?;
            let takes_input =
                !command.head.fields.is_empty() || !matches!(command.head.term, Term::Dot | Term::Constant(_));
            if !commands.is_empty() && !takes_input {
                return Err(syntax("a value is piped into something that is not a function"));
            }
            commands.push(command);
            if !self.scanner.at_close() {
                self.scanner.eat(b"|");
            }
        }
        if commands.is_empty() {
            return Err(syntax("a value is missing"));
        }
        Ok(Pipeline { variables, assigns, commands })
    }

    fn at_pipeline_end(&mut self) -> bool {
        self.scanner.skip_space();
        self.scanner.at_close() || self.scanner.rest.starts_with(b")")
    }

    fn declaration(&mut self, most_variables: usize) -> Result<(Vec<Rc<str>>, bool)> {
        let start = (self.scanner.rest, self.scanner.line);
        let mut variables = Vec::new();
        loop {
            self.scanner.skip_space();
            if !self.scanner.eat(b"$") {
                break;
            }
            variables.push(self.variable_name()?);
            self.scanner.skip_space();
            let assigns = !self.scanner.at_close() && self.scanner.eat(b"=");
            if assigns || self.scanner.eat(b":=") {
                return Ok((variables, assigns));
            } else if !self.scanner.eat(b",") {
                break;
            } else if variables.len() == most_variables {
                return Err(syntax("too many variables are declared"));
            }
        }
        (self.scanner.rest, self.scanner.line) = start;
        Ok((Vec::new(), false))
    }

    fn variable_name(&mut self) -> Result<Rc<str>> {
        let name = format!("${}", self.scanner.word());
        self.charge_node(name.len()).map(|()| name.into())
    }

    fn command(&mut self) -> Result<Command> {
        let line = self.scanner.line;
        let head = self.operand()?;
        let mut arguments = Vec::new();
        loop {
            let spaced = self.scanner.skip_space();
            if self.at_pipeline_end() || self.scanner.rest.starts_with(b"|") {
                return Ok(Command { line, head, arguments });
            } else if !spaced {
                return Err(self.scanner.unexpected());
            }
            arguments.push(self.operand()?);
        }
    }

    fn operand(&mut self) -> Result<Operand> {
        self.charge_node(0)?;
        let term = if self.at_field() { Term::Dot } else { self.term()? };
        let mut fields = Vec::new();
        while self.at_field() {
            if matches!(term, Term::Constant(_)) {
                return Err(syntax("a constant has no fields"));
            }
            self.scanner.take(1);
            let name = self.scanner.word();
            self.charge_node(name.len())?;
            fields.push(name.into());
        }
        Ok(Operand { term, fields })
    }

    fn at_field(&self) -> bool {
        let name = self.scanner.rest.strip_prefix(b".").and_then(crate::format::first_char);
        name.is_some_and(|(first, _)| first == '_' || (first.is_alphanumeric() && !first.is_ascii_digit()))
    }

    fn term(&mut self) -> Result<Term> {
        match self.scanner.rest {
            [b'"' | b'`', ..] => Ok(Term::Constant(Value::string(self.scanner.string()?))),
            [b'\'', ..] => self.scanner.character().map(Term::Constant),
            [b'0'..=b'9' | b'+' | b'-', ..] | [b'.', b'0'..=b'9', ..] => self.scanner.number().map(Term::Constant),
            [b'.', ..] => {
                self.scanner.take(1);
                if self.at_field() { Err(self.scanner.unexpected()) } else { Ok(Term::Dot) }
            }
            [b'$', ..] => {
                self.scanner.take(1);
                let name = self.variable_name()?;
                self.budget.spend(self.variables.len() / 64)?;
                if !self.variables.contains(&name) {
                    return Err(syntax(format!("variable {} is not defined", self.scanner.quote(&name))));
                }
                Ok(Term::Variable(name))
            }
            [b'(', ..] => {
                self.scanner.take(1);
                let pipeline = self.nested(|parser| parser.pipeline(1))?;
                if self.scanner.eat(b")") { Ok(Term::Group(pipeline)) } else { Err(syntax("\"(\" is not closed")) }
            }
            _ => self.named_term(),
        }
    }

    fn named_term(&mut self) -> Result<Term> {
        match self.scanner.word() {
            "" => Err(self.scanner.unexpected()),
            "true" => Ok(Term::Constant(true.into())),
            "false" => Ok(Term::Constant(false.into())),
            "nil" => Ok(Term::Constant(Value::Nil)),
            name if (self.is_function)(name) => Ok(Term::Function(name.into())),
            word @ ("if" | "else" | "end" | "with" | "range" | "define" | "block" | "template") => {
                Err(syntax(format!("\"{word}\" is not allowed here")))
            }
            name => Err(syntax(match why_absent(name) {
                Some(reason) => format!("function \"{name}\" {reason}"),
                None => format!("function {} is not defined", self.scanner.quote(name)),
            })),
        }
    }
}

/// For functions that an author may know from Sprig or Helm.
fn why_absent(name: &str) -> Option<&'static str> {
    match name {
        "env" | "expandenv" => Some("is refused: templates may not read the environment"),
        "getHostByName" => Some("is refused: templates may not use the network"),
        "derivePassword" | "toToml" | "mustToToml" | "fromToml" | "toYamlPretty" => Some("is not supported"),
        _ => None,
    }
}
