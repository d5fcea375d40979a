//! Which of the published versions is wanted.

use regex::RegexBuilder;
use tidewright_fetch::{Result, bail, error};
use tidewright_notation::semver::{Constraint, Version};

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
        let constraint = Constraint::parse(self.semver)
            .ok_or_else(|| error!(InvalidInput, "invalid version constraint {:?}", self.semver))?;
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
