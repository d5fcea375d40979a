//! Versions and constraints in the dialect of Masterminds/semver, which Helm and OCM use and Cargo does not.

use std::cmp::Ordering;
use std::fmt;

/// Matching has no budget of its own, so versions and constraints must be short.
const LONGEST: usize = 4096;
const OPERATORS: [&str; 12] = ["", "=", "!=", ">", ">=", "=>", "<", "<=", "=<", "~", "~>", "^"];

/// A leading `v` and missing numbers are allowed. Build metadata takes no part in comparisons.
#[derive(Clone, Debug, Default)]
pub struct Version {
    pub numbers: [u64; 3],
    pub prerelease: String,
    pub metadata: String,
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
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_partial(text, &[]).map(|(version, _)| version)
    }

    /// Also says how many of the numbers are written out, and not missing or `wildcards`.
    fn parse_partial(text: &str, wildcards: &[&str]) -> Option<(Self, usize)> {
        let (rest, metadata) = suffix(text.strip_prefix('v').unwrap_or(text), '+').filter(|_| text.len() <= LONGEST)?;
        let (core, prerelease) = suffix(rest, '-')?;
        let (mut numbers, mut given) = ([0; 3], 0);
        for (index, part) in core.split('.').enumerate() {
            if index > 2 || !(is_number(part) || wildcards.contains(&part)) {
                return None;
            } else if is_number(part) && given == index {
                numbers[index] = part.parse().ok()?;
                given += 1;
            }
        }
        Some((Self { numbers, prerelease: prerelease.into(), metadata: metadata.into() }, given))
    }

    /// As in `1.0.0-01`. Helm refuses that, but components are published with it, as the start of a commit's hash.
    pub fn is_zero_padded(&self) -> bool {
        self.prerelease.split('.').any(|part| is_number(part) && part.len() > 1 && part.starts_with('0'))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        fn identifiers(version: &Version) -> impl Iterator<Item = Result<u64, &str>> {
            version.prerelease.split('.').map(|part| part.parse().map_err(|_| part))
        }
        let rank = |version: &Self| (version.numbers, version.prerelease.is_empty());
        rank(self).cmp(&rank(other)).then_with(|| identifiers(self).cmp(identifiers(other)))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let marked = |mark: &str, text: &str| if text.is_empty() { String::new() } else { [mark, text].concat() };
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}{}{}", marked("-", &self.prerelease), marked("+", &self.metadata))
    }
}

#[derive(Clone, Debug)]
struct Term {
    operator: &'static str,
    bound: Version,
    given: usize,
}

impl Term {
    fn admits(&self, version: &Version) -> bool {
        let (bound, given, order) = (&self.bound, self.given, version.cmp(&self.bound));
        let first = |count: usize| version.numbers[..count].cmp(&bound.numbers[..count]);
        match (self.operator, given) {
            ("" | "=", 3) => order.is_eq(),
            ("!=", 2) => first(2).is_ne() || version.prerelease != bound.prerelease,
            ("!=", 1) => first(1).is_ne(),
            ("!=", _) => order.is_ne(),
            (">", 0 | 3) => order.is_gt(),
            (">", _) => first(given).is_gt(),
            ("<", _) => order.is_lt(),
            (">=" | "=>", _) => order.is_ge(),
            ("<=" | "=<", 3) => order.is_le(),
            ("<=" | "=<", _) => first(if given == 1 { 1 } else { 2 }).is_le(),
            ("^", _) => {
                let fixed = (1..3).find(|count| bound.numbers[count - 1] > 0 || given == *count).unwrap_or(3);
                order.is_ge() && first(fixed).is_eq()
            }
            // A tilde, or a partial version, which means the same.
            _ => order.is_ge() && ((given == 3 && bound.numbers == [0; 3]) || first(given.min(2)).is_eq()),
        }
    }
}

/// Alternatives, each of terms that must all hold.
#[derive(Clone, Debug)]
pub struct Constraint(Vec<Vec<Term>>);

impl Constraint {
    pub fn parse(text: &str) -> Option<Self> {
        Some(text).filter(|text| text.len() <= LONGEST)?.split("||").map(terms).collect::<Option<_>>().map(Self)
    }

    pub fn bounds(&self) -> impl Iterator<Item = &Version> {
        self.0.iter().flatten().map(|term| &term.bound)
    }

    /// A prerelease passes only an alternative that names one.
    pub fn matches(&self, version: &Version) -> bool {
        self.0.iter().any(|terms| {
            (version.prerelease.is_empty() || terms.iter().any(|term| !term.bound.prerelease.is_empty()))
                && terms.iter().all(|term| term.admits(version))
        })
    }
}

fn terms(text: &str) -> Option<Vec<Term>> {
    let (mut terms, mut rest, mut ends_range) = (Vec::new(), text.trim(), false);
    loop {
        let after = rest.trim_start_matches(['=', '!', '<', '>', '~', '^']);
        let written = &rest[..rest.len() - after.len()];
        let after = after.trim_start();
        let (bound, after) =
            after.split_at(after.find(|char: char| char == ',' || char.is_whitespace()).unwrap_or(after.len()));
        let (bound, given) = Version::parse_partial(bound, &["x", "X", "*"])?;
        let after = after.trim_start();
        let range_end = after.strip_prefix("- ");
        let operator = match (written, ends_range, range_end) {
            (_, false, None) => OPERATORS.into_iter().find(|known| *known == written)?,
            ("", false, Some(_)) => ">=",
            ("", true, None) => "<=",
            _ => return None,
        };
        terms.push(Term { operator, bound, given });
        if after.is_empty() {
            return Some(terms);
        }
        ends_range = range_end.is_some();
        rest = range_end.or(after.strip_prefix(',')).unwrap_or(after).trim_start();
    }
}
