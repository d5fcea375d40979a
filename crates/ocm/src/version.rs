//! Versions and constraints as Helm and OCM read them, which is not how Cargo does.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use crate::error::{Result, bail, error};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Text(String),
}

/// A lenient semantic version: a leading `v` and missing parts are allowed. Build metadata is dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    numbers: [u64; 3],
    pre_release: Vec<Identifier>,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        Pattern::parse(text).filter(|pattern| !pattern.has_wildcard).map(|pattern| pattern.version)
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |version: &Self| (version.numbers, version.pre_release.is_empty());
        rank(self).cmp(&rank(other)).then_with(|| self.pre_release.cmp(&other.pre_release))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A version of which only the first `given` numbers are fixed.
#[derive(Clone, Debug)]
struct Pattern {
    version: Version,
    given: usize,
    has_wildcard: bool,
}

impl Pattern {
    fn parse(text: &str) -> Option<Self> {
        let is_dotted = |text: &str| {
            text.split('.').all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-'))
        };
        let text = text.strip_prefix('v').unwrap_or(text);
        let (text, build) = text.split_once('+').map_or((text, None), |(text, build)| (text, Some(build)));
        let (core, pre) = text.split_once('-').map_or((text, None), |(core, pre)| (core, Some(pre)));
        if !build.is_none_or(is_dotted) || !pre.is_none_or(is_dotted) || core.split('.').count() > 3 {
            return None;
        }
        let (mut numbers, mut given, mut has_wildcard) = ([0; 3], 0, false);
        for part in core.split('.') {
            if matches!(part, "x" | "X" | "*") {
                has_wildcard = true;
            } else {
                let number = part.parse().ok()?;
                if !has_wildcard {
                    numbers[given] = number;
                    given += 1;
                }
            }
        }
        let identifier = |part: &str| part.parse().map_or_else(|_| Identifier::Text(part.into()), Identifier::Number);
        let pre_release = pre.into_iter().flat_map(|pre| pre.split('.')).map(identifier).collect();
        Some(Self { version: Version { numbers, pre_release }, given, has_wildcard })
    }

    fn admits(&self, operator: &str, candidate: &Version) -> bool {
        let Self { version, given, .. } = self;
        let shares = |count: usize| candidate.numbers[..count] == version.numbers[..count];
        // A partial version stands for everything that starts with it.
        let order = if *given == 3 {
            candidate.cmp(version)
        } else {
            candidate.numbers[..*given].cmp(&version.numbers[..*given])
        };
        match operator {
            "!=" => order.is_ne(),
            ">" if *given == 0 => candidate > version,
            ">" => order.is_gt(),
            ">=" | "=>" => candidate >= version,
            "<" => candidate < version,
            "<=" | "=<" => order.is_le(),
            "~" | "~>" if *given == 3 && version.numbers == [0; 3] => candidate >= version,
            "~" | "~>" => candidate >= version && shares((*given).min(2)),
            "^" => {
                let first_nonzero = version.numbers[..*given].iter().position(|number| *number != 0);
                candidate >= version && shares(first_nonzero.map_or(*given, |index| index + 1))
            }
            _ => candidate >= version && order.is_eq(),
        }
    }
}

/// A constraint in the grammar of Masterminds/semver.
#[derive(Clone, Debug)]
pub struct Constraint {
    alternatives: Vec<Vec<(&'static str, Pattern)>>,
}

impl Constraint {
    pub fn parse(text: &str) -> Result<Self> {
        static RANGE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"([^\s,|]+)\s+-\s+([^\s,|]+)").expect("the expression is a constant"));
        let expanded = RANGE.replace_all(text, ">=$1 <=$2");
        let alternatives = expanded.split("||").map(Self::parse_group).collect::<Option<_>>();
        Ok(Self {
            alternatives: alternatives.ok_or_else(|| error!(InvalidInput, "invalid version constraint {text:?}"))?,
        })
    }

    fn parse_group(text: &str) -> Option<Vec<(&'static str, Pattern)>> {
        const OPERATORS: [&str; 12] = ["!=", ">=", "=>", "<=", "=<", "~>", ">", "<", "=", "~", "^", ""];
        let mut terms = Vec::new();
        let mut rest = text.trim();
        loop {
            let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator))?;
            let operand = rest[operator.len()..].trim_start();
            let (version, tail) = operand.split_at(operand.find([' ', '\t', ',']).unwrap_or(operand.len()));
            terms.push((operator, Pattern::parse(version)?));
            if tail.is_empty() {
                return Some(terms);
            }
            rest = tail.trim_start_matches([' ', '\t', ',']);
        }
    }

    /// A pre-release passes only a group of terms that names one.
    pub fn matches(&self, version: &Version) -> bool {
        self.alternatives.iter().any(|terms| {
            (version.pre_release.is_empty() || terms.iter().any(|(_, term)| !term.version.pre_release.is_empty()))
                && terms.iter().all(|(operator, term)| term.admits(operator, version))
        })
    }
}

/// Which version of a component is wanted.
#[derive(Clone, Copy, Debug, Default)]
pub struct VersionQuery<'a> {
    /// One version, which is used as written, or a constraint.
    pub semver: &'a str,
    /// An unanchored regular expression that a listed version must match. Empty means none.
    pub filter: &'a str,
    /// The version in use, if going below it is refused.
    pub not_below: Option<&'a str>,
}

impl<'a> VersionQuery<'a> {
    pub fn new(semver: &'a str) -> Self {
        Self { semver, ..Self::default() }
    }

    /// Finds what would fail whatever the repository holds.
    pub fn check(&self) -> Result<()> {
        if self.is_pin() { Ok(()) } else { self.ranking().map(drop) }
    }

    pub(crate) fn is_pin(&self) -> bool {
        Version::parse(self.semver).is_some()
    }

    /// Compiles the query into a function that keeps the acceptable versions, best first.
    pub(crate) fn ranking(&self) -> Result<impl Fn(Vec<String>) -> Vec<String> + use<>> {
        let constraint = Constraint::parse(self.semver)?;
        let filter = RegexBuilder::new(self.filter).size_limit(1 << 20).build();
        let filter =
            filter.map_err(|cause| error!(InvalidInput, "invalid version filter {:?}: {cause}", self.filter))?;
        Ok(move |mut versions: Vec<String>| {
            versions
                .retain(|text| filter.is_match(text) && Version::parse(text).is_some_and(|it| constraint.matches(&it)));
            sort(&mut versions);
            versions.reverse();
            versions
        })
    }

    pub(crate) fn check_downgrade(&self, chosen: &str) -> Result<()> {
        if let Some(current) = self.not_below
            && Version::parse(chosen).zip(Version::parse(current)).is_some_and(|(chosen, current)| chosen < current)
        {
            bail!(DowngradeRefused, "version {chosen} would be a downgrade from {current}, which the policy denies");
        }
        Ok(())
    }
}

/// Ascending and without repeats. The spelling breaks ties, so that the order of a listing never matters.
pub(crate) fn sort(versions: &mut Vec<String>) {
    versions.sort_by_cached_key(|text| (Version::parse(text), text.clone()));
    versions.dedup();
}
