//! The functions that every template has: Go's own, Sprig's and a few more.

mod builtins;
mod call;
mod cases;
mod certificates;
mod chart_maps;
mod crypto;
mod date_layout;
mod dates;
mod decimal;
mod dicts;
mod durations;
mod encoding;
mod exact;
mod lists;
mod logic;
mod numbers;
mod paths;
mod pattern_syntax;
mod patterns;
mod random;
mod semver;
mod serialization;
mod strings;
mod urls;

use std::collections::HashMap;
use std::sync::LazyLock;

pub(crate) use call::Call;
use call::{Function, fixed, variadic};
pub(crate) use chart_maps::method as map_method;

use crate::error::{Result, fault};
use crate::value::{Record, Value};

const TABLES: &[&[Function]] = &[
    builtins::FUNCTIONS,
    cases::FUNCTIONS,
    certificates::FUNCTIONS,
    crypto::FUNCTIONS,
    dates::FUNCTIONS,
    dicts::FUNCTIONS,
    encoding::FUNCTIONS,
    lists::FUNCTIONS,
    logic::FUNCTIONS,
    numbers::FUNCTIONS,
    paths::FUNCTIONS,
    patterns::FUNCTIONS,
    random::FUNCTIONS,
    semver::FUNCTIONS,
    serialization::FUNCTIONS,
    strings::FUNCTIONS,
    urls::FUNCTIONS,
];

/// These need the evaluator, which calls them itself.
const SPECIAL_FORMS: [&str; 4] = ["and", "or", "include", "tpl"];

static BY_NAME: LazyLock<HashMap<&str, &Function>> = LazyLock::new(|| {
    let functions = TABLES.iter().copied().flatten();
    functions.flat_map(|function| function.names.split(' ').map(move |name| (name, function))).collect()
});

pub(crate) fn exists(name: &str) -> bool {
    SPECIAL_FORMS.contains(&name) || BY_NAME.contains_key(name)
}

/// An unknown name fails a whole file, even in a branch that is not taken.
pub(crate) fn exists_in_helm(name: &str) -> bool {
    exact::exists(name, exists(name))
}

pub(crate) fn invoke(name: &str, call: &Call) -> Result<Value> {
    let function = BY_NAME.get(name).ok_or_else(|| fault("the function is not defined"))?;
    if !function.is_variadic {
        call.expect_arguments(function.arguments)?;
    } else if call.arguments.len() < function.arguments {
        return Err(fault(format!("wants at least {} arguments, got {}", function.arguments, call.arguments.len())));
    }
    if call.is_exact() { exact::invoke(name, function, call) } else { (function.body)(call) }
}

/// None if the record has no such method.
pub(crate) fn method(record: &Record, name: &str, call: &Call) -> Option<Result<Value>> {
    match record.type_name {
        dates::TYPE => dates::method(record, name, call),
        semver::TYPE => semver::method(record, name, call),
        _ => {
            let (_, method) = record.methods.iter().find(|(known, _)| *known == name)?;
            Some(method(call.arguments).ok_or_else(|| fault("it does not take these arguments")))
        }
    }
}
