//! CEL over JSON. An expression is compiled once, and evaluated in a [`Scope`] that bounds its time and memory.

mod cost;
mod json;
mod libraries;

use std::sync::{Arc, LazyLock};

use cel::extractors::This;
use serde_json::Value;

const MAX_LENGTH: usize = 4096;
/// The parser's deepest recursion must not depend on the caller's stack. Pages that it does not touch cost nothing.
const STACK_SIZE: usize = 64 << 20;

static ENVIRONMENT: LazyLock<Result<Arc<cel::Env>, Error>> =
    LazyLock::new(|| libraries::environment().map(Arc::new).map_err(Error::of));

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0:.500}")]
pub struct Error(String);

impl Error {
    fn of(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }
}

pub struct Expression(cel::IdedExpr);

impl Expression {
    pub fn compile(source: &str) -> Result<Self, Error> {
        if source.len() > MAX_LENGTH {
            return Err(Error(format!("the expression has more than {MAX_LENGTH} bytes")));
        }
        stacker::grow(STACK_SIZE, || {
            let mut tree = ENVIRONMENT.clone()?.parser().parse(source).map_err(Error::of)?;
            cost::instrument(&mut tree, 0).map_err(Error)?;
            Ok(Self(tree))
        })
    }
}

/// Variables, functions, and one budget for all that is evaluated with them.
pub struct Scope {
    context: cel::Context<'static, 'static>,
    budget: cost::Budget,
}

impl Scope {
    pub fn new(variables: &[(&str, &Value)]) -> Result<Self, Error> {
        let mut context = cel::Context::with_env(ENVIRONMENT.clone()?);
        libraries::add(&mut context).map_err(Error::of)?;
        variables.iter().for_each(|(name, value)| context.add_variable_from_value(*name, json::to_cel(value)));
        Ok(Self { budget: cost::add(&mut context).map_err(Error::of)?, context })
    }

    /// Offers `name(value)` and `value.name()`.
    pub fn with_function(
        mut self,
        name: &'static str,
        function: impl Fn(Value) -> Result<Value, String> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let call = move |This(value): This<cel::Value>| {
            let result = json::to_json(&value).and_then(&function);
            result.map(|it| json::to_cel(&it)).map_err(|cause| cel::ExecutionError::function_error(name, cause))
        };
        self.context.add_function(name, call).map_err(Error::of)?;
        Ok(self)
    }

    pub fn evaluate(&self, expression: &Expression) -> Result<Value, Error> {
        stacker::grow(STACK_SIZE, || {
            let outcome = self.context.resolve(&expression.0);
            // Asked first: `||` and `exists` swallow errors.
            self.budget.check().map_err(Error)?;
            json::to_json(&outcome.map_err(Error::of)?).map_err(Error)
        })
    }
}
