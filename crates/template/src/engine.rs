use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::budget::{Limits, with_stack};
use crate::context::Context;
use crate::error::{Error, fault};
use crate::eval::Evaluator;
use crate::library::Library;
use crate::value::{Map, Text, Value};

/// A set of named templates that share their values, their definitions and one budget.
///
/// Register functions and set delimiters first, then parse, then render. What one template changes in the values
/// with `set` or `merge`, the next one sees. An engine blocks, and stays on the thread that made it.
pub struct Engine<'f> {
    context: Context,
    library: Library<'f>,
    values: Value,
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
        Self { context: Context::new(limits), library: Library::default(), values: Value::from_json(values) }
    }

    /// Replaces the dot, for values that JSON cannot express.
    pub fn set_values(&mut self, values: Value) {
        self.values = values;
    }

    /// Gives what Helm's engine gives, or an error: also wherever this one would be lenient, differs, or lacks something.
    /// So an error says only that Helm has to be asked.
    pub fn stand_in_for_helm(&mut self) {
        (self.context.is_exact, self.library.has_helms_functions) = (true, true);
    }

    /// As a template's `set`.
    pub fn set(&self, map: &Map, key: &str, value: Value) {
        self.context.insert(map, Text::new(key), value);
    }

    /// Parsing and rendering stop with [`ErrorKind::Cancelled`](crate::ErrorKind) soon after `flag` is set.
    pub fn cancel_on(&mut self, flag: Arc<AtomicBool>) {
        self.context.budget.cancel = Some(flag);
    }

    /// Applies to what is parsed from now on, by `tpl` too. An empty delimiter stands for the usual one.
    pub fn set_delimiters(&mut self, left: &str, right: &str) {
        self.library.delimiters = [left, right].map(|given| (!given.is_empty()).then(|| given.to_owned()));
    }

    /// Adds a function, which checks its own arguments; a piped value comes last. Its error is shown after the
    /// file, line and function name, so it must not quote a secret.
    pub fn register(&mut self, name: &str, function: impl Fn(&[Value]) -> Result<Value, String> + 'f) {
        self.library.host_functions.insert(name.to_owned(), Box::new(function));
    }

    /// Adds a file under `name`, and the templates it defines. A later definition replaces an earlier one.
    pub fn parse(&mut self, name: &str, text: impl AsRef<[u8]>) -> Result<(), Error> {
        let (main, defined) = self.library.parse(Some(name.into()), text.as_ref(), &self.context.budget)?;
        for (name, tree) in [(name.to_owned(), main)].into_iter().chain(defined) {
            if !(tree.is_blank() && self.library.templates.contains_key(&name)) {
                self.library.templates.insert(name, Rc::new(tree));
            }
        }
        Ok(())
    }

    /// Renders a file or a defined template.
    pub fn render(&self, name: &str) -> Result<Rendered, Error> {
        let tree =
            self.library.templates.get(name).ok_or_else(|| fault("there is no such template").at(Some(name), 0))?;
        let mut evaluator = Evaluator::new(&self.library, &self.context);
        let output = with_stack(|| evaluator.render(tree, self.values.clone()))?;
        self.context.output_bytes.set(self.context.output_bytes.get() + output.len());
        Ok(Rendered { output, repeatable: self.context.repeatable.get(), first_missing: evaluator.first_missing })
    }
}
