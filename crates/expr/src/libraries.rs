//! The CEL libraries on offer.

use std::sync::Arc;

use cel::common::ast::{ComprehensionExpr, Expr, ListExpr, LiteralValue};
use cel::parser::Macro;
use cel::{Context, DeclarationError, Env, Value, extensions};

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

pub(super) fn add(context: &mut Context) -> Result<(), DeclarationError> {
    let contains = |all: &List, some: &List| some.iter().all(|item| all.contains(item));
    context.add_function("sets.contains", move |all: List, some: List| contains(&all, &some))?;
    context.add_function("sets.equivalent", move |one: List, other: List| {
        contains(&one, &other) && contains(&other, &one)
    })?;
    context.add_function("sets.intersects", |one: List, other: List| one.iter().any(|item| other.contains(item)))
}
