//! The CEL libraries on offer, and `toOCI`.

use std::collections::HashMap;
use std::sync::Arc;

use cel::common::ast::{ComprehensionExpr, Expr, ListExpr, LiteralValue};
use cel::extractors::This;
use cel::parser::Macro;
use cel::{Context, DeclarationError, Env, ExecutionError, Value, extensions};

use crate::access::Access;
use crate::oci::reference::ImageReference;

type List = Arc<Vec<Value>>;

pub(super) fn environment() -> Result<Env, DeclarationError> {
    let mut environment = Env::stdlib().with_optional_support(true);
    for extension in [extensions::strings, extensions::lists, extensions::math, extensions::encoders] {
        environment.add_extension(extension)?;
    }
    // `cel.bind(name, value, body)` is a loop over nothing whose accumulator is the name.
    environment.add_macro(Macro::receiver("bind", 3, |helper, target, arguments| {
        let is_cel = target.as_ref().is_some_and(|target| target.expr == Expr::Ident("cel".into()));
        let (true, [name, value, body]) = (is_cel, &arguments[..]) else { return Ok(None) };
        let Expr::Ident(variable) = &name.expr else {
            return Err(helper.new_error(name.id, "cel.bind needs a simple name"));
        };
        let binding = ComprehensionExpr {
            iter_range: helper.next_expr(Expr::List(ListExpr::new(Vec::new()))),
            iter_var: "@unused".into(),
            iter_var2: None,
            accu_var: variable.clone(),
            accu_init: value.clone(),
            loop_cond: helper.next_expr(Expr::Literal(LiteralValue::Boolean(false.into()))),
            loop_step: name.clone(),
            result: body.clone(),
        };
        Ok(Some(helper.next_expr(Expr::Comprehension(Box::new(binding)))))
    }))?;
    Ok(environment)
}

/// `local_blobs` is the OCI repository that holds the component's local blobs, if it is in a registry.
pub(super) fn add(context: &mut Context, local_blobs: Option<String>) -> Result<(), DeclarationError> {
    let contains = |all: &List, some: &List| some.iter().all(|item| all.contains(item));
    context.add_function("sets.contains", move |all: List, some: List| contains(&all, &some))?;
    context.add_function("sets.equivalent", move |one: List, other: List| {
        contains(&one, &other) && contains(&other, &one)
    })?;
    context.add_function("sets.intersects", |one: List, other: List| one.iter().any(|item| other.contains(item)))?;
    context.add_function("toOCI", move |This(value): This<Value>| {
        to_oci(&value, local_blobs.as_deref()).map_err(|cause| ExecutionError::function_error("toOCI", cause))
    })
}

fn to_oci(value: &Value, local_blobs: Option<&str>) -> Result<Value, String> {
    let value = super::to_json(value)?;
    let text = match (value.as_str().or(value["imageReference"].as_str()), Access::parse(&value), local_blobs) {
        (Some(text), ..) => text.to_owned(),
        (None, Ok(Access::Local(digest)), Some(repository)) => format!("{repository}@{digest}"),
        (None, Ok(Access::Local(_)), None) => return Err("a local blob in an archive has no OCI reference".into()),
        (None, ..) => return Err("expected a string, an OCI image access or a local blob access".into()),
    };
    let image = ImageReference::parse(&text).map_err(|cause| cause.to_string())?;
    let (tag, digest) = (image.tag.unwrap_or_default(), image.digest.map(String::from).unwrap_or_default());
    let separator = if tag.is_empty() || digest.is_empty() { "" } else { "@" };
    Ok(HashMap::from([
        ("host", image.host.authority()),
        ("registry", image.host.authority()),
        ("repository", image.repository),
        ("reference", format!("{tag}{separator}{digest}")),
        ("tag", tag),
        ("digest", digest),
    ])
    .into())
}
