//! From a template's text to its tree.

mod blocks;
mod literals;
mod pipelines;
mod scanner;

use std::rc::Rc;

pub(crate) use blocks::parse;
pub(crate) use literals::parse_integer;

use crate::budget::Charge;
use crate::value::{Text, Value};

pub(crate) struct Source<'a> {
    /// None for text given to `tpl`.
    pub file: Option<Rc<str>>,
    pub text: &'a [u8],
    pub left: &'a [u8],
    pub right: &'a [u8],
}

pub(crate) struct Tree {
    pub file: Option<Rc<str>>,
    pub body: Vec<Node>,
    _charge: Rc<Charge>,
}

impl Tree {
    /// A blank definition does not replace another.
    pub fn is_blank(&self) -> bool {
        self.body.iter().all(|node| matches!(&node.kind, NodeKind::Text(text) if text.lossy().trim().is_empty()))
    }
}

pub(crate) struct Node {
    pub line: u32,
    pub kind: NodeKind,
}

pub(crate) enum NodeKind {
    Text(Text),
    Action(Pipeline),
    /// `if` or `with`, with the `else if` or `else with` branches in one flat list.
    Choice {
        sets_dot: bool,
        branches: Vec<(Pipeline, Vec<Node>)>,
        otherwise: Vec<Node>,
    },
    Range {
        over: Pipeline,
        body: Vec<Node>,
        otherwise: Vec<Node>,
    },
    Template {
        name: String,
        argument: Option<Pipeline>,
    },
    Break,
    Continue,
}

pub(crate) struct Pipeline {
    pub variables: Vec<Rc<str>>,
    /// `=` and not `:=`.
    pub assigns: bool,
    pub commands: Vec<Command>,
}

pub(crate) struct Command {
    pub line: u32,
    pub head: Operand,
    pub arguments: Vec<Operand>,
}

pub(crate) struct Operand {
    pub term: Term,
    pub fields: Vec<Rc<str>>,
}

pub(crate) enum Term {
    Dot,
    Constant(Value),
    Variable(Rc<str>),
    Function(Rc<str>),
    Group(Pipeline),
}
