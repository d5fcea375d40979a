//! `additionalStatusFields`: CEL expressions over a resource.

mod cost;
mod functions;

use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use cel::objects::OptionalValue;
use serde_json::{Value, json};

use crate::descriptor::Resource;
use crate::error::{Result, bail, error};
use crate::repository::{Location, RepositorySpec, component_path, join};

const MAX_EXPRESSION_LENGTH: usize = 4096;
/// For all expressions of one object, and again for all their results.
const MAX_TOTAL_LENGTH: usize = 64 << 10;
/// The parser's deepest recursion must not depend on the caller's stack. Pages that it does not touch cost nothing.
const STACK_SIZE: usize = 64 << 20;

/// Evaluates `fields`, whose strings are CEL expressions and whose objects recurse, into a value of the same shape.
///
/// `resource` is the only variable. `repository` and `component` say where it is stored, for `toOCI` on a local blob.
/// The work and the size of the result are bounded.
pub async fn additional_status(
    fields: &Value,
    resource: &Resource,
    repository: &RepositorySpec,
    component: &str,
) -> Result<Value> {
    let local_blobs = match &repository.0 {
        Location::Registry { host, path, .. } => Some(format!("{host}/{}", join(path, &component_path(component)))),
        Location::Ctf { .. } => None,
    };
    let resource = json!(resource);
    on_a_deep_stack(fields, move |fields| evaluate(fields, &resource, local_blobs)).await
}

/// Finds the faults of `fields` that do not depend on a resource.
pub async fn check_status_fields(fields: &Value) -> Result<()> {
    let check = |fields: &Value| {
        let environment = functions::environment().map_err(|cause| error!(Expression, "cannot set up CEL: {cause}"))?;
        walk(fields, "additionalStatusFields", &mut |source| {
            check_length(source)?;
            let mut expression = environment.parser().parse(source).map_err(|cause| cause.to_string())?;
            cost::instrument(&mut expression, 0).map(|_| Value::Null)
        })
    };
    on_a_deep_stack(fields, check).await.map(drop)
}

fn check_length(source: &str) -> Result<(), String> {
    if source.len() > MAX_EXPRESSION_LENGTH {
        return Err(format!("the expression has more than {MAX_EXPRESSION_LENGTH} bytes"));
    }
    Ok(())
}

async fn on_a_deep_stack(fields: &Value, work: impl FnOnce(&Value) -> Result<Value> + Send + 'static) -> Result<Value> {
    if fields.to_string().len() > MAX_TOTAL_LENGTH {
        bail!(Expression, "additionalStatusFields has more than {MAX_TOTAL_LENGTH} bytes");
    }
    let fields = fields.clone();
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::Builder::new()
        .stack_size(STACK_SIZE)
        .spawn(move || sender.send(work(&fields)).is_ok())
        .map_err(|cause| error!(Unavailable, "cannot start a thread for additionalStatusFields: {cause}"))?;
    receiver.await.map_err(|_| error!(Expression, "additionalStatusFields: the CEL interpreter failed"))?
}

fn evaluate(fields: &Value, resource: &Value, local_blobs: Option<String>) -> Result<Value> {
    let unavailable = |cause| error!(Expression, "cannot set up CEL: {cause}");
    let environment = Arc::new(functions::environment().map_err(unavailable)?);
    let mut context = cel::Context::with_env(environment.clone());
    functions::add(&mut context, local_blobs).map_err(unavailable)?;
    let budget = cost::add(&mut context).map_err(unavailable)?;
    context.add_variable_from_value("resource", to_cel(resource));
    let mut result_size = 0;
    walk(fields, "additionalStatusFields", &mut |source| {
        check_length(source)?;
        let mut expression = environment.parser().parse(source).map_err(|cause| cause.to_string())?;
        cost::instrument(&mut expression, 0)?;
        let outcome = context.resolve(&expression);
        // Asked first: `||` and `exists` swallow errors.
        budget.check()?;
        let value = to_json(&outcome.map_err(|cause| cause.to_string())?)?;
        result_size += value.to_string().len();
        if result_size > MAX_TOTAL_LENGTH {
            Err(format!("the results have more than {MAX_TOTAL_LENGTH} bytes"))
        } else {
            Ok(value)
        }
    })
}

fn walk(field: &Value, path: &str, run: &mut impl FnMut(&str) -> Result<Value, String>) -> Result<Value> {
    match field {
        Value::String(source) => run(source).map_err(|cause| error!(Expression, "{path}: {cause:.500}")),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| Ok((key.clone(), walk(member, &format!("{path}.{key}"), run)?)))
            .collect(),
        _ => bail!(Expression, "{path} must be a CEL expression or an object"),
    }
}

/// The library's own conversion makes positive integers unsigned, and `size + 1` would fail.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => cel::Value::Bool(*flag),
        Value::Number(number) => {
            number.as_i64().map_or(cel::Value::Float(number.as_f64().unwrap_or_default()), cel::Value::Int)
        }
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key.clone(), to_cel(it))).collect::<HashMap<_, _>>().into()
        }
    }
}

fn to_json(value: &cel::Value) -> Result<Value, String> {
    use cel::Value as Cel;
    Ok(match value {
        Cel::Null => Value::Null,
        Cel::Bool(flag) => json!(flag),
        Cel::Int(number) => json!(number),
        Cel::UInt(number) => json!(number),
        Cel::Float(number) if number.is_finite() => json!(number),
        Cel::String(text) => json!(text.as_str()),
        Cel::Bytes(bytes) => json!(BASE64_STANDARD.encode(bytes.as_slice())),
        Cel::List(items) => items.iter().map(to_json).collect::<Result<_, _>>()?,
        Cel::Map(map) => {
            map.map.iter().map(|(key, it)| Ok((key.to_string(), to_json(it)?))).collect::<Result<_, String>>()?
        }
        other => match <&OptionalValue>::try_from(other) {
            Ok(optional) => optional.value().map_or(Ok(Value::Null), to_json)?,
            Err(_) => return Err("the result has no JSON form".into()),
        },
    })
}
