//! The templates and functions that an engine knows by name.

use std::collections::HashMap;
use std::rc::Rc;

use crate::budget::Budget;
use crate::error::Result;
use crate::functions;
use crate::syntax::{self, Source, Tree};
use crate::value::Value;

type HostFunction<'f> = Box<dyn Fn(&[Value]) -> Result<Value, String> + 'f>;

#[derive(Default)]
pub(crate) struct Library<'f> {
    pub templates: HashMap<String, Rc<Tree>>,
    pub host_functions: HashMap<String, HostFunction<'f>>,
    pub delimiters: [Option<String>; 2],
    pub has_helms_functions: bool,
}

impl Library<'_> {
    pub fn parse(&self, file: Option<Rc<str>>, text: &[u8], budget: &Budget) -> Result<(Tree, HashMap<String, Tree>)> {
        let [left, right] = self.delimiters.each_ref().map(|given| given.as_deref().map(str::as_bytes));
        let source = Source { file, text, left: left.unwrap_or(b"{{"), right: right.unwrap_or(b"}}") };
        let is_built_in = if self.has_helms_functions { functions::exists_in_helm } else { functions::exists };
        syntax::parse(source, &|name| self.host_functions.contains_key(name) || is_built_in(name), budget)
    }
}
