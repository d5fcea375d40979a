//! Runs a tree.

use std::collections::HashMap;
use std::rc::Rc;

use crate::budget::{Budget, Charge, exceeded, with_stack};
use crate::context::Context;
use crate::error::{Result, fault, quote_name};
use crate::functions::{self, Call};
use crate::library::Library;
use crate::syntax::{Command, Node, NodeKind, Operand, Pipeline, Term, Tree};
use crate::value::{IntType, Value};
use crate::{format, members};

const NO_VALUE: &[u8] = b"<no value>";
/// The functions that make text of nil and do not fail.
const FORMATTERS: &str =
    "print printf println quote squote cat toString toJson toPrettyJson toRawJson toYaml html js urlquery";

/// `None` is the result of a pipeline that gave nil. Go lets fields of that pass, but not fields of a nil found in
/// a map, which is why `(.missing).x` works and `.missing.x` does not.
type Slot = Option<Value>;

struct Variable {
    name: Rc<str>,
    value: Slot,
    _charge: Charge,
}

impl Variable {
    fn new(name: Rc<str>, value: Slot) -> Self {
        Self { name, value, _charge: Charge::new(size_of::<Self>()) }
    }
}

enum Flow {
    Next,
    Break,
    Continue,
}

pub(crate) struct Evaluator<'e, 'f> {
    library: &'e Library<'f>,
    context: &'e Context,
    budget: &'e Budget,
    /// What the open calls of `tpl` have defined, innermost last.
    local_templates: Vec<HashMap<String, Rc<Tree>>>,
    file: Option<Rc<str>>,
    variables: Vec<Variable>,
    output: Vec<u8>,
    output_charge: Charge,
    depth: usize,
    /// One of the [`FORMATTERS`] was given nil since the last action began.
    formatted_nil: bool,
    pub first_missing: Option<(String, u32)>,
}

impl<'e, 'f> Evaluator<'e, 'f> {
    pub fn new(library: &'e Library<'f>, context: &'e Context) -> Self {
        Self {
            library,
            context,
            budget: &context.budget,
            local_templates: Vec::new(),
            file: None,
            variables: Vec::new(),
            output: Vec::new(),
            output_charge: Charge::default(),
            depth: 0,
            formatted_nil: false,
            first_missing: None,
        }
    }

    pub fn render(&mut self, tree: &Tree, dot: Value) -> Result<Vec<u8>> {
        self.capture(tree, dot).map(without_no_value)
    }

    fn capture(&mut self, tree: &Tree, dot: Value) -> Result<Vec<u8>> {
        let outer = std::mem::take(&mut self.output);
        let result = self.run(tree, slot(dot));
        let output = std::mem::replace(&mut self.output, outer);
        self.output_charge.release(output.len());
        result.map(|()| output)
    }

    fn run(&mut self, tree: &Tree, dot: Slot) -> Result<()> {
        let variables = std::mem::replace(&mut self.variables, vec![Variable::new("$".into(), dot.clone())]);
        let file = std::mem::replace(&mut self.file, tree.file.clone());
        let result = self.block(&tree.body, &dot);
        (self.variables, self.file) = (variables, file);
        result.map(|_| ())
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let limit = self.budget.limits.depth;
        if self.depth >= limit {
            return Err(exceeded(format!("templates and blocks are nested deeper than {limit} levels")));
        }
        self.depth += 1;
        let result = with_stack(|| inner(self));
        self.depth -= 1;
        result
    }

    fn block(&mut self, nodes: &[Node], dot: &Slot) -> Result<Flow> {
        self.nested(|this| {
            let outer = this.variables.len();

            let mut flow = Flow::Next;
            for node in nodes {
                flow = this.node(node, dot).map_err(|error| error.at(this.file.as_deref(), node.line))?;
                if !matches!(flow, Flow::Next) {
                    break;
                }
            }
            this.variables.truncate(outer);
            Ok(flow)
        })
    }

    fn node(&mut self, node: &Node, dot: &Slot) -> Result<Flow> {
        self.budget.step()?;
        let outer = self.variables.len();
        match &node.kind {
            NodeKind::Text(text) => self.write(text)?,
            NodeKind::Action(pipeline) => self.action(pipeline, dot, node.line)?,
            NodeKind::Choice { sets_dot, branches, otherwise } => {
                let mut chosen = (otherwise, dot.clone());
                for (condition, body) in branches {
                    let value = self.pipeline(condition, dot)?;
                    if is_true(&value) {
                        chosen = (body, if *sets_dot { value } else { dot.clone() });
                        break;
                    }
                }
                let flow = self.block(chosen.0, &chosen.1);
                self.variables.truncate(outer);
                return flow;
            }
            NodeKind::Range { over, body, otherwise } => {
                let flow = if self.range(over, body, dot)? { Flow::Next } else { self.block(otherwise, dot)? };
                self.variables.truncate(outer);
                // In Go a `break` in the else branch ends this range only, while `continue` reaches the outer one.
                return Ok(if matches!(flow, Flow::Continue) { flow } else { Flow::Next });
            }
            NodeKind::Template { name, argument } => {
                let tree = self.template(name, self.file.as_deref())?;
                let dot = argument.as_ref().map_or(Ok(None), |pipeline| self.pipeline(pipeline, dot))?;
                self.run(&tree, dot)?;
            }
            NodeKind::Break => return Ok(Flow::Break),
            NodeKind::Continue => return Ok(Flow::Continue),
        }
        Ok(Flow::Next)
    }

    fn action(&mut self, pipeline: &Pipeline, dot: &Slot, line: u32) -> Result<()> {
        self.formatted_nil = false;
        let value = self.pipeline(pipeline, dot)?;
        let formatted_nil = std::mem::take(&mut self.formatted_nil);
        if !pipeline.variables.is_empty() {
            return Ok(());
        } else if self.first_missing.is_none() && (value.is_none() || formatted_nil) {
            self.first_missing = self.file.as_deref().map(|file| (file.to_owned(), line));
        }
        match value {
            None => self.write(NO_VALUE),
            Some(value) => self.write(&format::display(&value, self.budget)?),
        }
    }

    /// Tells whether there was any element.
    fn range(&mut self, over: &Pipeline, body: &[Node], dot: &Slot) -> Result<bool> {
        let subject = self.pipeline(over, dot)?.unwrap_or_default();
        let numbered = |(index, item)| (Value::int(index as i64), item);
        let _snapshot;
        let elements: Box<dyn Iterator<Item = (Value, Value)>> = match &subject {
            Value::Nil => return Ok(false),
            Value::List(list) => Box::new(list.iter().cloned().enumerate().map(numbered)),
            Value::Bytes(bytes) => {
                Box::new(bytes.iter().map(|byte| Value::Int((*byte).into(), IntType::Uint8)).enumerate().map(numbered))
            }
            Value::Map(map) => {
                _snapshot = map.charge_snapshot();
                Box::new(map.entries().into_iter().map(|(key, value)| (Value::String(key), value)))
            }
            Value::Int(..) | Value::Uint(_) if over.variables.len() > 1 => {
                return Err(fault("a range over a number takes one variable only"));
            }
            Value::Int(count, kind) => Box::new((0..*count).map(|number| (Value::Nil, Value::Int(number, *kind)))),
            Value::Uint(count) => Box::new((0..*count).map(|number| (Value::Nil, Value::Uint(number)))),
            other => return Err(fault(format!("cannot range over a value of type {}", other.type_name()))),
        };
        let mut any = false;
        for (key, item) in elements {
            any = true;
            self.budget.step()?;
            for (name, value) in over.variables.iter().rev().zip([item.clone(), key]) {
                *self.variable(name)? = Some(value);
            }
            if matches!(self.block(body, &Some(item))?, Flow::Break) {
                break;
            }
        }
        Ok(any)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let limit = self.budget.limits.output_bytes;
        if self.context.output_bytes.get() + self.output.len() + bytes.len() > limit {
            return Err(exceeded(format!("the output limit of {limit} bytes is reached")));
        }
        self.budget.room_for(bytes.len())?;
        self.output_charge.add(bytes.len());
        self.output.extend_from_slice(bytes);
        Ok(())
    }

    fn variable(&mut self, name: &str) -> Result<&mut Slot> {
        match self.variables.iter_mut().rev().find(|variable| *variable.name == *name) {
            Some(variable) => Ok(&mut variable.value),
            None => Err(fault(format!("variable {} is not defined", quote_name(self.file.as_deref(), name)))),
        }
    }

    /// `written_in` is the file that spells the name out, if one does; otherwise the name may be a secret.
    fn template(&self, name: &str, written_in: Option<&str>) -> Result<Rc<Tree>> {
        let mut sets = self.local_templates.iter().rev().chain([&self.library.templates]);
        let found = sets.find_map(|set| set.get(name)).cloned();
        found.ok_or_else(|| fault(format!("template {} is not defined", quote_name(written_in, name))))
    }

    fn pipeline(&mut self, pipeline: &Pipeline, dot: &Slot) -> Result<Slot> {
        let mut piped = None;
        for command in &pipeline.commands {
            let value = self.command(command, piped, dot);
            piped = Some(value.map_err(|error| error.at(self.file.as_deref(), command.line))?.unwrap_or_default());
        }
        let value = piped.and_then(slot);
        for name in &pipeline.variables {
            if pipeline.assigns {
                *self.variable(name)? = value.clone();
            } else {
                self.variables.push(Variable::new(name.clone(), value.clone()));
            }
        }
        Ok(value)
    }

    fn command(&mut self, command: &Command, piped: Option<Value>, dot: &Slot) -> Result<Slot> {
        if matches!(command.head.term, Term::Constant(Value::Nil)) {
            return Err(fault("nil is not a command"));
        }
        self.operand(&command.head, &command.arguments, piped, dot)
    }

    fn operand(&mut self, operand: &Operand, arguments: &[Operand], piped: Option<Value>, dot: &Slot) -> Result<Slot> {
        self.budget.step()?;
        let mut value = match &operand.term {
            Term::Function(name) if operand.fields.is_empty() => {
                return self.call(name, arguments, piped, dot).map(Some);
            }
            Term::Function(name) => Some(self.call(name, &[], None, dot)?),
            Term::Dot => dot.clone(),
            Term::Constant(value) => Some(value.clone()),
            Term::Variable(name) => self.variable(name)?.clone(),
            Term::Group(pipeline) => self.nested(|this| this.pipeline(pipeline, dot))?,
        };
        let Some((last, path)) = operand.fields.split_last() else {
            if !arguments.is_empty() || piped.is_some() {
                return Err(fault("arguments are given to something that is not a function"));
            }
            return Ok(value);
        };
        for name in path {
            value = self.member(value, name, &[])?;
        }
        if value.is_none() {
            return Ok(None);
        }
        let (arguments, _charge) = self.arguments(arguments, piped, dot)?;
        self.member(value, last, &arguments)
    }

    fn member(&self, receiver: Slot, name: &str, arguments: &[Value]) -> Result<Slot> {
        let call = Call { arguments, context: self.context };
        receiver.map(|receiver| members::select(&receiver, name, &call, self.file.as_deref())).transpose()
    }

    fn arguments(&mut self, operands: &[Operand], piped: Option<Value>, dot: &Slot) -> Result<(Vec<Value>, Charge)> {
        let charge = Charge::new(operands.len() * size_of::<Value>());
        let mut values = Vec::with_capacity(operands.len() + 1);
        for operand in operands {
            values.push(self.operand(operand, &[], None, dot)?.unwrap_or_default());
        }
        values.extend(piped);
        Ok((values, charge))
    }

    fn call(&mut self, name: &str, operands: &[Operand], piped: Option<Value>, dot: &Slot) -> Result<Value> {
        if name == "and" || name == "or" {
            let mut last = None;
            for operand in operands {
                let value = self.operand(operand, &[], None, dot)?.unwrap_or_default();
                if value.is_true() == (name == "or") {
                    return Ok(value);
                }
                last = Some(value);
            }
            return piped.or(last).ok_or_else(|| fault(format!("{name}: wants at least 1 argument")));
        }
        if self.context.is_exact
            && name == "hasKey"
            && let [map, rest @ ..] = operands
        {
            // Go makes an empty map of the nil that a pipeline gave, but not of one that it found in a map.
            let map = self.operand(map, &[], None, dot)?.unwrap_or_else(|| Value::map::<&str>([]));
            let (mut arguments, _charge) = self.arguments(rest, piped, dot)?;
            arguments.insert(0, map);
            let found = functions::invoke(name, &Call { arguments: &arguments, context: self.context });
            return found.map_err(|error| error.in_function(name));
        }
        let (arguments, _charge) = self.arguments(operands, piped, dot)?;
        self.formatted_nil |= arguments.iter().any(Value::is_nil) && FORMATTERS.split(' ').any(|known| known == name);
        let call = Call { arguments: &arguments, context: self.context };
        let result = match (self.library.host_functions.get(name), name) {
            (Some(function), _) => function(&arguments).map_err(fault),
            (None, "include") => self.include(&call, operands),
            (None, "tpl") => self.tpl(&call),
            (None, _) => functions::invoke(name, &call),
        };
        result.and_then(|value| self.budget.step().map(|()| value)).map_err(|error| error.in_function(name))
    }

    fn include(&mut self, call: &Call, operands: &[Operand]) -> Result<Value> {
        call.expect_arguments(2)?;
        let is_literal = matches!(operands.first(), Some(Operand { term: Term::Constant(_), .. }));
        let tree = self.template(&call.str(0)?, self.file.as_deref().filter(|_| is_literal))?;
        self.capture(&tree, call.value(1).clone()).map(Value::string)
    }

    fn tpl(&mut self, call: &Call) -> Result<Value> {
        call.expect_arguments(2)?;
        let (tree, defined) = self.library.parse(None, call.text(0)?, self.budget)?;
        if call.is_exact() && memchr::memmem::find(call.text(0)?, b"gotpl").is_some() {
            return Err(fault("in Helm, the text itself is the template gotpl"));
        }
        let replacing =
            defined.into_iter().filter(|(name, tree)| !tree.is_blank() || self.template(name, None).is_err());
        self.local_templates.push(replacing.map(|(name, tree)| (name, Rc::new(tree))).collect());
        let result = self.render(&tree, call.value(1).clone());
        self.local_templates.pop();
        result.map(Value::string)
    }
}

fn slot(value: Value) -> Slot {
    Some(value).filter(|value| !value.is_nil())
}

fn is_true(slot: &Slot) -> bool {
    slot.as_ref().is_some_and(Value::is_true)
}

fn without_no_value(output: Vec<u8>) -> Vec<u8> {
    let mut kept = Vec::new();
    let mut from = 0;
    for at in memchr::memmem::find_iter(&output, NO_VALUE) {
        kept.extend_from_slice(&output[from..at]);
        from = at + NO_VALUE.len();
    }
    if from == 0 {
        return output;
    }
    kept.extend_from_slice(&output[from..]);
    kept
}
