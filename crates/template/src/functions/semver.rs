//! Versions and constraints in the dialect of Masterminds/semver, which Helm uses.

use std::cmp::Ordering;

use super::{Call, Function, fixed};
use crate::error::{Result, fault};
use crate::value::{Record, Value};

pub(super) const TYPE: &str = "*semver.Version";

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("semver", 1, |c| Ok(version(c, 0)?.into_value(&c.str(0)?))),
    fixed("semverCompare", 2, |c| {
        let holds = satisfies(&version(c, 1)?, &c.str(0)?);
        holds.map(Value::Bool).ok_or_else(|| fault("argument 1 is not a version constraint"))
    }),
];

/// Versions and constraints are matched without a look at the budget, so they must be short.
const LONGEST: usize = 4096;

#[derive(Default)]
struct Version {
    numbers: [u64; 3],
    prerelease: String,
    metadata: String,
    /// How many of the numbers are written out, and not missing or wildcards.
    given: usize,
}

fn version(call: &Call, index: usize) -> Result<Version> {
    Version::parse(&call.str(index)?, false).ok_or_else(|| fault(format!("argument {} is not a version", index + 1)))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Splits off the dotted identifiers after `mark`.
fn suffix(text: &str, mark: char) -> Option<(&str, &str)> {
    let Some((before, suffix)) = text.split_once(mark) else { return Some((text, "")) };
    let is_identifier =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte == b'-' || byte.is_ascii_alphanumeric());
    suffix.split('.').all(is_identifier).then_some((before, suffix))
}

impl Version {
    fn parse(text: &str, allows_wildcards: bool) -> Option<Self> {
        let (rest, metadata) = suffix(text.strip_prefix('v').unwrap_or(text), '+').filter(|_| text.len() <= LONGEST)?;
        let (numbers, prerelease) = suffix(rest, '-')?;
        if prerelease.split('.').any(|part| is_number(part) && part.len() > 1 && part.starts_with('0')) {
            return None;
        }
        let mut version = Self { prerelease: prerelease.into(), metadata: metadata.into(), ..Self::default() };
        for (index, part) in numbers.split('.').enumerate() {
            if index > 2 || !(is_number(part) || (allows_wildcards && ["x", "X", "*"].contains(&part))) {
                return None;
            } else if is_number(part) && version.given == index {
                version.numbers[index] = part.parse().ok()?;
                version.given += 1;
            }
        }
        Some(version)
    }

    fn compare(&self, other: &Self) -> Ordering {
        fn identifiers(version: &Version) -> impl Iterator<Item = std::result::Result<u64, &str>> {
            version.prerelease.split('.').map(|part| part.parse().map_err(|_| part))
        }
        let rank = |version: &Self| (version.numbers, version.prerelease.is_empty());
        rank(self).cmp(&rank(other)).then_with(|| identifiers(self).cmp(identifiers(other)))
    }

    fn text(&self) -> String {
        let marked = |mark: &str, text: &str| if text.is_empty() { String::new() } else { [mark, text].concat() };
        let [major, minor, patch] = self.numbers;
        format!("{major}.{minor}.{patch}{}{}", marked("-", &self.prerelease), marked("+", &self.metadata))
    }

    fn into_value(self, original: &str) -> Value {
        let text = self.text();
        let fields = [
            ("Major", Value::Uint(self.numbers[0])),
            ("Minor", Value::Uint(self.numbers[1])),
            ("Patch", Value::Uint(self.numbers[2])),
            ("Prerelease", self.prerelease.into()),
            ("Metadata", self.metadata.into()),
            ("Original", original.into()),
        ];
        let fields = fields.map(|(name, value)| (name.to_owned(), value)).into();
        Record { type_name: TYPE, fields, serialized: Some(text.as_str().into()), printed: Some(text) }.into()
    }

    fn from_record(record: &Record) -> Option<Self> {
        Self::parse(record.printed.as_ref().filter(|_| record.type_name == TYPE)?, false)
    }

    fn matches(&self, operator: &str, bound: &Self) -> Option<bool> {
        let order = self.compare(bound);
        let first = |count: usize| self.numbers[..count].cmp(&bound.numbers[..count]);
        let is_exact = bound.given == 3;
        let tilde = || {
            let is_open = bound.given == 0 || (is_exact && bound.numbers == [0; 3]);
            order.is_ge() && (is_open || first(bound.given.min(2)).is_eq())
        };
        Some(match operator {
            "" | "=" if is_exact => order.is_eq(),
            "" | "=" | "~" | "~>" => tilde(),
            "!=" if bound.given == 2 => first(2).is_ne() || self.prerelease != bound.prerelease,
            "!=" if bound.given == 1 => first(1).is_ne(),
            "!=" => order.is_ne(),
            ">" if is_exact || bound.given == 0 => order.is_gt(),
            ">" => first(bound.given).is_gt(),
            "<" => order.is_lt(),
            ">=" | "=>" => order.is_ge(),
            "<=" | "=<" if is_exact => order.is_le(),
            "<=" | "=<" => first(if bound.given == 1 { 1 } else { 2 }).is_le(),
            "^" => {
                let fixed = (1..3).find(|count| bound.numbers[count - 1] > 0 || bound.given == *count).unwrap_or(3);
                order.is_ge() && first(fixed).is_eq()
            }
            _ => return None,
        })
    }
}

/// None if the constraint is malformed anywhere.
fn satisfies(version: &Version, constraint: &str) -> Option<bool> {
    let alternatives = Some(constraint).filter(|text| text.len() <= LONGEST)?.split("||");
    alternatives.map(|all| satisfies_all(version, all)).try_fold(false, |any, holds| Some(holds? || any))
}

/// A prerelease passes only if one of the terms names a prerelease.
fn satisfies_all(version: &Version, terms: &str) -> Option<bool> {
    let (mut holds, mut admitted) = (true, version.prerelease.is_empty());
    let mut rest = terms.trim();
    let mut ends_range = false;
    loop {
        let after = rest.trim_start_matches(['=', '!', '<', '>', '~', '^']);
        let written = &rest[..rest.len() - after.len()];
        let after = after.trim_start();
        let (bound, after) =
            after.split_at(after.find(|char: char| char == ',' || char.is_whitespace()).unwrap_or(after.len()));
        let bound = Version::parse(bound, true)?;
        let after = after.trim_start();
        let range_end = after.strip_prefix("- ");
        let operator = match (written, ends_range, range_end) {
            (_, false, None) => written,
            ("", false, Some(_)) => ">=",
            ("", true, None) => "<=",
            _ => return None,
        };
        holds &= version.matches(operator, &bound)?;
        admitted |= !bound.prerelease.is_empty();
        if after.is_empty() {
            return Some(holds && admitted);
        }
        ends_range = range_end.is_some();
        rest = range_end.or(after.strip_prefix(',')).unwrap_or(after).trim_start();
    }
}

pub(super) fn method(record: &Record, name: &str, call: &Call) -> Option<Result<Value>> {
    let version = Version::from_record(record)?;
    let compared = |verdict: fn(Ordering) -> Value| {
        call.expect_arguments(1)?;
        let other = if let Value::Record(other) = call.value(0) { Version::from_record(other) } else { None };
        other.map(|other| verdict(version.compare(&other))).ok_or_else(|| call.wrong_type(0, "a result of semver"))
    };
    let raised = |numbers: [u64; 3]| {
        let next = Version { numbers, ..Version::default() };
        let had_prefix =
            record.fields.last().and_then(|(_, original)| original.as_str()).is_some_and(|text| text.starts_with('v'));
        let original = [if had_prefix { "v" } else { "" }, &next.text()].concat();
        call.expect_arguments(0).map(|()| next.into_value(&original))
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
