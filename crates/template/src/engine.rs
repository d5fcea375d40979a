use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::budget::{Budget, Limits, with_stack};
use crate::error::{Error, Result, fault};
use crate::eval::Evaluator;
use crate::functions;
use crate::syntax::{self, Source, Tree};
use crate::value::{Map, MapData, Text, Value};

type HostFunction<'f> = Box<dyn Fn(&[Value]) -> Result<Value, String> + 'f>;

/// A set of named templates that share their values, their definitions and one budget.
///
/// Register functions and set delimiters first, then parse, then render. What one template changes in the values
/// with `set` or `merge`, the next one sees. An engine blocks, and stays on the thread that made it.
pub struct Engine<'f> {
    pub(crate) context: Context,
    pub(crate) templates: HashMap<String, Rc<Tree>>,
    pub(crate) host_functions: HashMap<String, HostFunction<'f>>,
    values: Value,
    delimiters: (String, String),
}

#[derive(Clone, PartialEq, Eq)]
pub struct Rendered {
    pub output: Vec<u8>,
    /// False once this or an earlier render of the engine has used randomness or the clock. Registered functions
    /// do not affect it.
    pub repeatable: bool,
    /// The file and line of the first action that printed nil or a missing value, by itself or through a function.
    pub first_missing: Option<(String, u32)>,
}

/// The output may hold secrets, so only its length is shown.
impl std::fmt::Debug for Rendered {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rendered").field("bytes", &self.output.len()).field("repeatable", &self.repeatable).finish()
    }
}

impl<'f> Engine<'f> {
    /// `values` is the dot of every render. The clock of [`Limits::time`] starts here.
    pub fn new(values: &serde_json::Value, limits: Limits) -> Self {
        let context = Context {
            budget: Budget::new(limits),
            repeatable: Cell::new(true),
            output_bytes: Cell::new(0),
            changed_maps: RefCell::default(),
        };
        Self {
            context,
            templates: HashMap::new(),
            host_functions: HashMap::new(),
            values: Value::from_json(values),
            delimiters: ("{{".into(), "}}".into()),
        }
    }

    /// Replaces the dot, for values that JSON cannot express.
    pub fn set_values(&mut self, values: Value) {
        self.values = values;
    }

    /// Parsing and rendering stop with [`ErrorKind::Cancelled`](crate::ErrorKind) soon after `flag` is set.
    pub fn cancel_on(&mut self, flag: Arc<AtomicBool>) {
        self.context.budget.cancel = Some(flag);
    }

    /// Applies to what is parsed from now on, by `tpl` too. An empty delimiter stands for the usual one.
    pub fn set_delimiters(&mut self, left: &str, right: &str) {
        let or = |given: &str, usual: &str| if given.is_empty() { usual } else { given }.to_owned();
        self.delimiters = (or(left, "{{"), or(right, "}}"));
    }

    /// Adds a function, which checks its own arguments; a piped value comes last. Its error is shown after the
    /// file, line and function name, so it must not quote a secret.
    pub fn register(&mut self, name: &str, function: impl Fn(&[Value]) -> Result<Value, String> + 'f) {
        self.host_functions.insert(name.to_owned(), Box::new(function));
    }

    /// Adds a file under `name`, and the templates it defines. A later definition replaces an earlier one.
    pub fn parse(&mut self, name: &str, text: impl AsRef<[u8]>) -> Result<(), Error> {
        let (main, defined) = self.parse_source(Some(name.into()), text.as_ref())?;
        for (name, tree) in [(name.to_owned(), main)].into_iter().chain(defined) {
            if !(tree.is_blank() && self.templates.contains_key(&name)) {
                self.templates.insert(name, Rc::new(tree));
            }
        }
        Ok(())
    }

    /// Renders a file or a defined template.
    pub fn render(&self, name: &str) -> Result<Rendered, Error> {
        let tree = self.templates.get(name).ok_or_else(|| fault("there is no such template").at(Some(name), 0))?;
        let mut evaluator = Evaluator::new(self);
        let output = with_stack(|| evaluator.render(tree, self.values.clone()))?;
        self.context.output_bytes.set(self.context.output_bytes.get() + output.len());
        Ok(Rendered { output, repeatable: self.context.repeatable.get(), first_missing: evaluator.first_missing })
    }

    pub(crate) fn parse_source(&self, file: Option<Rc<str>>, text: &[u8]) -> Result<(Tree, HashMap<String, Tree>)> {
        let source = Source { file, text, left: self.delimiters.0.as_bytes(), right: self.delimiters.1.as_bytes() };
        let is_function = |name: &str| self.host_functions.contains_key(name) || functions::exists(name);
        syntax::parse(source, &is_function, &self.context.budget)
    }
}

/// The state of an engine that functions may use.
pub(crate) struct Context {
    pub budget: Budget,
    pub repeatable: Cell<bool>,
    pub output_bytes: Cell<usize>,
    /// Every cycle passes through one of these, so emptying them at the end frees all values.
    changed_maps: RefCell<HashMap<*const MapData, Weak<MapData>>>,
}

impl Context {
    pub fn insert(&self, map: &Map, key: Text, value: Value) {
        if matches!(value, Value::List(_) | Value::Map(_) | Value::Record(_)) {
            let mut changed = self.changed_maps.borrow_mut();
            if changed.len() == changed.capacity() {
                changed.retain(|_, map| map.strong_count() > 0);
                let alive = changed.len();
                changed.reserve(alive);
            }
            let map = map.downgrade();
            changed.insert(map.as_ptr(), map);
        }
        map.insert(key, value);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.changed_maps.take().values().filter_map(Weak::upgrade).for_each(|map| map.clear());
    }
}
