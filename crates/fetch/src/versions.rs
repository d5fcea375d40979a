//! Which of the published versions is meant.

use tidewright_notation::semver::{Constraint, Version};

use crate::{Result, bail, error};

pub fn constraint(text: &str) -> Result<Constraint> {
    Constraint::parse(if text.is_empty() { "*" } else { text })
        .ok_or_else(|| error!(InvalidInput, "{text:?} is no version, and no range such as 1.x or \">=1.2 <2\""))
}

/// A tag like `7` or `20260101` would otherwise outrank every release.
pub fn has_three_numbers(tag: &str) -> bool {
    tag.split(['-', '+']).next().is_some_and(|numbers| numbers.matches('.').count() == 2)
        && Version::parse(tag).is_some()
}

/// As in Helm: the one that is spelled like `wanted`, or else the highest in that range. Of equals, the first.
pub fn choose<'a>(wanted: &str, published: impl IntoIterator<Item = &'a str>) -> Result<&'a str> {
    let mut versions = Vec::new();
    for text in published {
        if text == wanted {
            return Ok(text);
        }
        versions.extend(Version::parse(text).map(|version| (version, text)));
    }
    let constraint = constraint(wanted)?;
    versions.sort_by(|(one, _), (other, _)| other.cmp(one));
    if let Some((_, text)) = versions.iter().find(|(version, _)| constraint.matches(version)) {
        return Ok(text);
    }
    let newest: Vec<_> = versions.iter().take(3).map(|(_, text)| *text).collect();
    let wanted = if wanted.is_empty() { "*" } else { wanted };
    match newest[..] {
        [] => bail!(NoMatchingVersion, "no version matches {wanted:?}; none is published"),
        _ => bail!(NoMatchingVersion, "no version matches {wanted:?}; the newest are {}", newest.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exact_spelling_comes_before_the_highest_match() {
        let published = ["1.2.0+b", "1.2.0+a", "v1.10.0", "2.0.0-rc.1", "1.2", "nightly"];
        for (wanted, expected) in [
            ("", "v1.10.0"),
            ("1.2.0+a", "1.2.0+a"),
            ("1.2", "1.2"),
            ("~1.2.0", "1.2.0+b"),
            ("1.10.0", "v1.10.0"),
            (">=1.0.0-0", "2.0.0-rc.1"),
            ("nightly", "nightly"),
        ] {
            assert_eq!(choose(wanted, published).unwrap(), expected, "{wanted}");
        }
        assert!(choose("3.x", published).unwrap_err().to_string().ends_with("2.0.0-rc.1, v1.10.0, 1.2.0+b"));
        assert_eq!(["v1.2.3", "1.2.3-a.b", "7", "1.2-a.b"].map(has_three_numbers), [true, true, false, false]);
    }
}
