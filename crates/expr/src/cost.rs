//! A bound on the time and memory of an expression, which the interpreter lacks.
//!
//! The syntax tree is rewritten so that every value that is read or computed passes through a function that takes its
//! size from a budget. Calls that can multiply their input are checked before they run.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use cel::common::ast::{CallExpr, EntryExpr, Expr, operators};
use cel::common::value::CowVal;
use cel::extractors::{Arguments, This};
use cel::objects::OptionalValue;
use cel::{Context, DeclarationError, ExecutionError, FunctionContext, IdedExpr, Value};

/// Roughly bytes, for all that is evaluated in one scope.
const BUDGET: i64 = 4 << 20;
/// For what is looped over, and for the lists of functions that compare every pair.
const MAX_ITEMS: usize = 1000;
const MAX_DEPTH: usize = 100;
/// Searching can take the product of two lengths, so each byte that takes part costs this much.
const SEARCH_PRICE: usize = 256;
const MAX_COMPILED_PATTERN: usize = 512 << 10;
const PATTERN_PRICE: usize = 4096;
const NAMESPACES: [&str; 6] = ["base64", "lists", "math", "optional", "sets", "strings"];

// No expression can spell these names.
const CHARGE: &str = "@charge";
const SHORT: &str = "@short";
const REPLACE: &str = "@replace";
const JOIN: &str = "@join";
const MATCHES: &str = "@matches";
const SEARCHED: &str = "@searched";

#[derive(Clone)]
pub(super) struct Budget(Arc<AtomicI64>);

impl Budget {
    pub fn check(&self) -> Result<(), String> {
        if self.0.load(Ordering::Relaxed) < 0 { Err("the expressions exceed their cost limit".into()) } else { Ok(()) }
    }

    fn spend(&self, cost: usize) -> Result<(), ExecutionError> {
        self.0.fetch_sub(cost.min(BUDGET as usize + 1) as i64, Ordering::Relaxed);
        self.check().map_err(|cause| ExecutionError::function_error("cost", cause))
    }
}

type Function = Box<
    dyn for<'context, 'call> Fn(
            &mut FunctionContext<'context, 'call>,
        ) -> Result<CowVal<'context, 'call>, ExecutionError>
        + Send
        + Sync,
>;

/// A function that returns its argument untouched, after paying what `price` asks for it.
fn toll(budget: Budget, price: fn(&Value) -> usize) -> Function {
    Box::new(move |call| {
        budget.spend(1)?;
        let argument = call.args.pop().ok_or_else(ExecutionError::missing_argument_or_target)?;
        budget.spend(Value::try_from(argument.as_ref()).as_ref().map_or(0, price))?;
        Ok(argument)
    })
}

pub(super) fn add(context: &mut Context) -> Result<Budget, DeclarationError> {
    let budget = Budget(Arc::new(AtomicI64::new(BUDGET)));
    context.add_function(CHARGE, toll(budget.clone(), size))?;
    context.add_function(SHORT, toll(budget.clone(), loop_price))?;
    context.add_function(SEARCHED, toll(budget.clone(), |value| size(value) * SEARCH_PRICE))?;
    let (for_matches, for_replace, for_join) = (budget.clone(), budget.clone(), budget.clone());
    context.add_function(MATCHES, move |This(text): This<Arc<String>>, pattern: Arc<String>| {
        for_matches.spend(PATTERN_PRICE + (text.len() + pattern.len()) * SEARCH_PRICE)?;
        let compiled = regex::RegexBuilder::new(&pattern).size_limit(MAX_COMPILED_PATTERN).build();
        compiled
            .map(|it| Value::Bool(it.is_match(&text)))
            .map_err(|cause| ExecutionError::function_error("matches", cause))
    })?;
    context.add_function(REPLACE, move |This(text): This<Arc<String>>, Arguments(arguments): Arguments| {
        let (old, new, count) = match &arguments[..] {
            [Value::String(old), Value::String(new)] => (old, new, usize::MAX),
            [Value::String(old), Value::String(new), Value::Int(count)] => {
                (old, new, usize::try_from(*count).unwrap_or(usize::MAX))
            }
            _ => return Err(ExecutionError::function_error("replace", "expected two strings and optionally a count")),
        };
        for_replace.spend(text.matches(old.as_str()).take(count).count().saturating_mul(new.len()))?;
        Ok(Value::from(text.replacen(old.as_str(), new, count)))
    })?;
    context.add_function(JOIN, move |This(items): This<Arc<Vec<Value>>>, separator: Arc<String>| {
        for_join.spend(items.len().saturating_mul(separator.len()))?;
        let texts = items.iter().map(|item| match item {
            Value::String(text) => Ok(text.as_str()),
            _ => Err(ExecutionError::function_error("join", "expected a list of strings")),
        });
        Ok(Value::from(texts.collect::<Result<Vec<_>, _>>()?.join(&separator)))
    })?;
    Ok(budget)
}

fn size(value: &Value) -> usize {
    16 + match value {
        Value::String(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(items) => items.iter().map(size).sum(),
        Value::Map(map) => map.map.iter().map(|(key, member)| size(&key.into()) + size(member)).sum(),
        other => <&OptionalValue>::try_from(other).ok().and_then(OptionalValue::value).map_or(0, size),
    }
}

fn loop_price(value: &Value) -> usize {
    let items = match value {
        Value::List(items) => items.len(),
        Value::Map(map) => map.map.len(),
        Value::Int(count) => usize::try_from(*count).unwrap_or_default(),
        _ => 0,
    };
    if items > MAX_ITEMS { usize::MAX } else { items * 64 }
}

fn wrap(expression: &mut IdedExpr, function: &str) {
    let inner = std::mem::take(expression);
    expression.id = inner.id;
    expression.expr = Expr::Call(CallExpr { func_name: function.into(), target: None, args: vec![inner] });
}

pub(super) fn instrument(expression: &mut IdedExpr, depth: usize) -> Result<(), String> {
    if descend(expression, depth)? {
        wrap(expression, CHARGE);
    }
    Ok(())
}

/// Instruments the children, and says whether the node's own value is to be charged.
fn descend(expression: &mut IdedExpr, depth: usize) -> Result<bool, String> {
    if depth > MAX_DEPTH {
        return Err(format!("the expression is nested more than {MAX_DEPTH} deep"));
    }
    let depth = depth + 1;
    match &mut expression.expr {
        Expr::Ident(name) => Ok(!name.starts_with('@')),
        Expr::Literal(_) => Ok(true),
        // Only the end of a chain of selections is copied.
        Expr::Select(select) if matches!(select.operand.expr, Expr::Ident(_) | Expr::Select(_)) => {
            descend(&mut select.operand, depth).map(|_| true)
        }
        Expr::Select(select) => instrument(&mut select.operand, depth).map(|()| true),
        Expr::List(list) => list.elements.iter_mut().try_for_each(|item| instrument(item, depth)).map(|()| false),
        Expr::Map(map) => {
            for entry in &mut map.entries {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    instrument(&mut entry.key, depth)?;
                    instrument(&mut entry.value, depth)?;
                }
            }
            Ok(false)
        }
        Expr::Comprehension(each) => {
            for part in [&mut each.iter_range, &mut each.loop_step, &mut each.result] {
                instrument(part, depth)?;
            }
            // The interpreter recognises its macros by their literal start values.
            if !each.accu_var.starts_with('@') || !matches!(each.accu_init.expr, Expr::Literal(_)) {
                instrument(&mut each.accu_init, depth)?;
            }
            wrap(&mut each.iter_range, SHORT);
            Ok(true)
        }
        Expr::Call(call) => descend_into_call(call, depth),
        Expr::Struct(_) | Expr::Unspecified => Err("message types are not supported".into()),
    }
}

fn descend_into_call(call: &mut CallExpr, depth: usize) -> Result<bool, String> {
    let namespace = match call.target.as_deref().map(|target| &target.expr) {
        Some(Expr::Ident(name)) if NAMESPACES.contains(&name.as_str()) => name.clone(),
        _ => String::new(),
    };
    let accumulates = call.args.iter().any(|it| matches!(&it.expr, Expr::Ident(name) if name.starts_with('@')));
    let operands = if call.func_name == operators::OPT_SELECT { 1 } else { call.args.len() };
    let target = call.target.as_deref_mut().filter(|_| namespace.is_empty());
    target.into_iter().chain(call.args.iter_mut().take(operands)).try_for_each(|it| instrument(it, depth))?;
    match (namespace.as_str(), call.func_name.as_str(), call.target.as_deref_mut()) {
        ("sets", ..) | ("lists", "range", _) => call.args.iter_mut().for_each(|it| wrap(it, SHORT)),
        ("", "distinct", Some(target)) => wrap(target, SHORT),
        ("", "indexOf" | "lastIndexOf", Some(target)) => wrap(target, SEARCHED),
        ("", "matches", _) => call.func_name = MATCHES.into(),
        ("", "replace", Some(_)) => call.func_name = REPLACE.into(),
        ("", "join", Some(_)) if call.args.len() == 1 => call.func_name = JOIN.into(),
        _ => {}
    }
    Ok(!accumulates)
}
