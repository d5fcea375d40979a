//! Text, actions and the blocks that keywords open.

use std::collections::HashMap;
use std::rc::Rc;

use super::scanner::{Scanner, syntax};
use super::{Node, NodeKind, Source, Tree};
use crate::budget::{Budget, Charge, exceeded, with_stack};
use crate::error::Result;
use crate::value::Text;

/// Trees are freed by recursion, so their depth needs a bound that the caller cannot raise.
const NESTING: usize = 200;
/// About what a node, an operand or a field name occupies, with the slack of the list it is in.
const NODE_BYTES: usize = 192;
/// The closing delimiter is looked for at every byte of an action.
const DELIMITER_BYTES: usize = 64;

pub(super) struct Parser<'a> {
    pub scanner: Scanner<'a>,
    pub is_function: &'a dyn Fn(&str) -> bool,
    pub budget: &'a Budget,
    pub variables: Vec<Rc<str>>,
    defined: HashMap<String, Tree>,
    charge: Rc<Charge>,
    nesting: usize,
    in_loop: bool,
}

/// What ended a list of nodes. After `Else` the action is still open.
#[derive(PartialEq)]
enum Ending {
    Source,
    End,
    Else,
}

/// Gives the tree of the text itself, and those that it defines.
pub(crate) fn parse<'a>(
    source: Source<'a>,
    is_function: &'a dyn Fn(&str) -> bool,
    budget: &'a Budget,
) -> Result<(Tree, HashMap<String, Tree>)> {
    if source.left.len().max(source.right.len()) > DELIMITER_BYTES {
        return Err(syntax(format!("a delimiter is longer than {DELIMITER_BYTES} bytes")).at(source.file.as_deref(), 0));
    }
    let mut parser = Parser {
        scanner: Scanner { rest: source.text, line: 1, source },
        is_function,
        budget,
        variables: vec!["$".into()],
        defined: HashMap::new(),
        charge: Rc::default(),
        nesting: 0,
        in_loop: false,
    };
    let parsed = parser.nodes().and_then(|(body, ending)| match ending {
        Ending::Source => Ok(body),
        Ending::End => Err(syntax("this \"end\" closes nothing")),
        Ending::Else => Err(syntax("this \"else\" belongs to nothing")),
    });
    match parsed {
        Ok(body) => Ok((parser.tree(body), parser.defined)),
        Err(error) => Err(error.at(parser.scanner.source.file.as_deref(), parser.scanner.line)),
    }
}

impl Parser<'_> {
    pub fn charge_node(&self, name_bytes: usize) -> Result<()> {
        self.charge.add(NODE_BYTES + name_bytes);
        self.budget.step()
    }

    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting >= NESTING {
            return Err(exceeded(format!("blocks and parentheses are nested deeper than {NESTING} levels")));
        }
        self.nesting += 1;
        let result = with_stack(|| inner(self));
        self.nesting -= 1;
        result
    }

    fn tree(&self, body: Vec<Node>) -> Tree {
        Tree { file: self.scanner.source.file.clone(), body, _charge: self.charge.clone() }
    }

    fn nodes(&mut self) -> Result<(Vec<Node>, Ending)> {
        let mut nodes = Vec::new();
        loop {
            let line = self.scanner.line;
            let (text, opened) = self.scanner.text();
            if !text.is_empty() {
                nodes.push(Node { line, kind: NodeKind::Text(Text::new(text)) });
            }
            self.charge_node(0)?;
            if !opened {
                return Ok((nodes, Ending::Source));
            }
            let line = self.scanner.line;
            if self.scanner.comment()? {
                continue;
            } else if self.scanner.eat_word("end") {
                return self.scanner.close().map(|()| (nodes, Ending::End));
            } else if self.scanner.eat_word("else") {
                return Ok((nodes, Ending::Else));
            } else if self.nesting == 0 && self.scanner.eat_word("define") {
                let name = self.template_name()?;
                self.scanner.close()?;
                self.nested(|parser| parser.definition(name, line))?;
            } else {
                nodes.push(Node { line, kind: self.nested(|parser| parser.action(line))? });
            }
        }
    }

    fn action(&mut self, line: u32) -> Result<NodeKind> {
        let keyword = self.scanner.peek_word();
        if !["if", "with", "range", "template", "block", "break", "continue"].contains(&keyword) {
            return self.closed_pipeline(1).map(NodeKind::Action);
        }
        self.scanner.word();
        match keyword {
            "if" | "with" => self.choice(keyword, line),
            "range" => self.range(line),
            "template" | "block" => {
                let name = self.template_name()?;
                self.scanner.skip_space();
                let argument = if keyword == "template" && self.scanner.at_close() {
                    self.scanner.close()?;
                    None
                } else {
                    Some(self.closed_pipeline(1)?)
                };
                if keyword == "block" {
                    self.definition(name.clone(), line)?;
                }
                Ok(NodeKind::Template { name, argument })
            }
            _ if !self.in_loop => Err(syntax(format!("\"{keyword}\" is outside a range"))),
            "break" => self.scanner.close().map(|()| NodeKind::Break),
            _ => self.scanner.close().map(|()| NodeKind::Continue),
        }
    }

    fn choice(&mut self, keyword: &str, line: u32) -> Result<NodeKind> {
        let outer = self.variables.len();
        let mut branches = Vec::new();
        let otherwise = loop {
            let condition = self.closed_pipeline(1)?;
            let (body, ending) = self.body(line)?;
            branches.push((condition, body));
            if ending == Ending::End {
                break Vec::new();
            } else if !self.scanner.eat_word(keyword) {
                self.scanner.close()?;
                break self.last_body(line)?;
            }
        };
        self.variables.truncate(outer);
        Ok(NodeKind::Choice { sets_dot: keyword == "with", branches, otherwise })
    }

    fn range(&mut self, line: u32) -> Result<NodeKind> {
        let outer = self.variables.len();
        let over = self.closed_pipeline(2)?;
        let was_in_loop = std::mem::replace(&mut self.in_loop, true);
        let (body, ending) = self.body(line)?;
        self.in_loop = was_in_loop;
        let mut otherwise = Vec::new();
        if ending == Ending::Else {
            self.scanner.close()?;
            otherwise = self.last_body(line)?;
        }
        self.variables.truncate(outer);
        Ok(NodeKind::Range { over, body, otherwise })
    }

    fn definition(&mut self, name: String, line: u32) -> Result<()> {
        let variables = std::mem::replace(&mut self.variables, vec!["$".into()]);
        let in_loop = std::mem::take(&mut self.in_loop);
        let body = self.last_body(line)?;
        (self.variables, self.in_loop) = (variables, in_loop);
        let tree = self.tree(body);
        if self.defined.get(&name).is_none_or(Tree::is_blank) {
            self.defined.insert(name, tree);
        } else if !tree.is_blank() {
            return Err(syntax(format!("template {} is defined twice", self.scanner.quote(&name))));
        }
        Ok(())
    }

    fn body(&mut self, opened_at: u32) -> Result<(Vec<Node>, Ending)> {
        match self.nodes()? {
            (_, Ending::Source) => {
                Err(syntax("the block that opens here has no \"end\"")
                    .at(self.scanner.source.file.as_deref(), opened_at))
            }
            body => Ok(body),
        }
    }

    fn last_body(&mut self, opened_at: u32) -> Result<Vec<Node>> {
        match self.body(opened_at)? {
            (_, Ending::Else) => Err(syntax("\"end\" is expected here, not \"else\"")),
            (body, _) => Ok(body),
        }
    }

    fn template_name(&mut self) -> Result<String> {
        self.scanner.skip_space();
        let name = String::from_utf8_lossy(&self.scanner.string()?).into_owned();
        self.charge_node(name.len()).map(|()| name)
    }
}
