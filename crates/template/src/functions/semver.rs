//! Sprig's functions for versions.

use std::cmp::Ordering;

use tidewright_notation::semver::{Constraint, Version};

use super::{Call, Function, fixed};
use crate::error::{Result, fault};
use crate::value::{Record, Value};

pub(super) const TYPE: &str = "*semver.Version";

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("semver", 1, |c| Ok(to_value(version(c, 0)?, &c.str(0)?))),
    fixed("semverCompare", 2, |c| {
        let version = version(c, 1)?;
        let constraint = Constraint::parse(&c.str(0)?).filter(|it| !it.bounds().any(Version::is_zero_padded));
        constraint
            .map(|it| Value::Bool(it.matches(&version)))
            .ok_or_else(|| fault("argument 1 is not a version constraint"))
    }),
];

fn version(call: &Call, index: usize) -> Result<Version> {
    let version = Version::parse(&call.str(index)?).filter(|version| !version.is_zero_padded());
    version.ok_or_else(|| fault(format!("argument {} is not a version", index + 1)))
}

fn to_value(version: Version, original: &str) -> Value {
    let text = version.to_string();
    let fields = [
        ("Major", Value::Uint(version.numbers[0])),
        ("Minor", Value::Uint(version.numbers[1])),
        ("Patch", Value::Uint(version.numbers[2])),
        ("Prerelease", version.prerelease.into()),
        ("Metadata", version.metadata.into()),
        ("Original", original.into()),
    ];
    let fields = fields.map(|(name, value)| (name.to_owned(), value)).into();
    Record { type_name: TYPE, fields, serialized: Some(text.as_str().into()), printed: Some(text), ..Record::default() }
        .into()
}

fn from_record(record: &Record) -> Option<Version> {
    Version::parse(record.printed.as_ref().filter(|_| record.type_name == TYPE)?)
}

pub(super) fn method(record: &Record, name: &str, call: &Call) -> Option<Result<Value>> {
    let version = from_record(record)?;
    let compared = |verdict: fn(Ordering) -> Value| {
        call.expect_arguments(1)?;
        let other = if let Value::Record(other) = call.value(0) { from_record(other) } else { None };
        other.map(|other| verdict(version.cmp(&other))).ok_or_else(|| call.wrong_type(0, "a result of semver"))
    };
    let raised = |numbers: [u64; 3]| {
        let next = Version { numbers, ..Version::default() };
        let had_prefix =
            record.fields.last().and_then(|(_, original)| original.as_str()).is_some_and(|text| text.starts_with('v'));
        let original = [if had_prefix { "v" } else { "" }, &next.to_string()].concat();
        call.expect_arguments(0).map(|()| to_value(next, &original))
    };
    let [major, minor, patch] = version.numbers;
    Some(match name {
        "Compare" => compared(|order| Value::int(order as i64)),
        "Equal" => compared(|order| order.is_eq().into()),
        "LessThan" => compared(|order| order.is_lt().into()),
        "LessThanEqual" => compared(|order| order.is_le().into()),
        "GreaterThan" => compared(|order| order.is_gt().into()),
        "GreaterThanEqual" => compared(|order| order.is_ge().into()),
        "IncMajor" => raised([major.wrapping_add(1), 0, 0]),
        "IncMinor" => raised([major, minor.wrapping_add(1), 0]),
        "IncPatch" => raised([major, minor, patch.wrapping_add(version.prerelease.is_empty().into())]),
        _ => return None,
    })
}
