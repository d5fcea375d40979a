//! Which repository holds which component.

use tidewright_fetch::secret_document::Field;
use tidewright_fetch::{Result, bail, error};
use tidewright_notation::glob::{self, Dialect};
use tidewright_notation::semver::{Constraint, Version};

use crate::repository::RepositorySpec;

#[derive(Clone)]
struct Pattern {
    repository: RepositorySpec,
    name: regex::Regex,
    versions: Option<Constraint>,
}

#[derive(Clone)]
struct Fallback {
    repository: RepositorySpec,
    prefix: String,
    priority: i64,
}

#[derive(Clone, Default)]
pub(crate) struct Resolvers {
    patterns: Vec<Pattern>,
    /// By descending priority.
    fallbacks: Vec<Fallback>,
}

impl Resolvers {
    pub(super) fn read_patterns(&mut self, entry: &Field) -> Result<()> {
        for resolver in entry.get("resolvers").items()? {
            let (name, versions) = (resolver.get("componentNamePattern"), resolver.get("versionConstraint"));
            let pattern = Some(name.text()?).filter(|it| !it.is_empty()).unwrap_or("*");
            let constraint = Some(versions.text()?).filter(|it| !it.is_empty()).map(Constraint::parse);
            self.patterns.push(Pattern {
                repository: repository(&resolver)?,
                name: glob::compile(pattern, Dialect::OcmName).ok_or_else(|| name.invalid("a glob"))?,
                versions: constraint
                    .map(|it| it.ok_or_else(|| versions.invalid("a version constraint")))
                    .transpose()?,
            });
        }
        self.require_one_style()
    }

    pub(super) fn read_fallbacks(&mut self, entry: &Field) -> Result<()> {
        for resolver in entry.get("resolvers").items()? {
            self.fallbacks.push(Fallback {
                repository: repository(&resolver)?,
                prefix: resolver.get("prefix").text()?.into(),
                priority: resolver.get("priority").integer()?.unwrap_or(10),
            });
        }
        self.fallbacks.sort_by_key(|fallback| std::cmp::Reverse(fallback.priority));
        self.require_one_style()
    }

    fn require_one_style(&self) -> Result<()> {
        if !self.patterns.is_empty() && !self.fallbacks.is_empty() {
            bail!(Config, "resolvers of resolvers.config.ocm.software and of ocm.config.ocm.software cannot be mixed");
        }
        Ok(())
    }

    /// The repositories to ask, in order: for one version, or without one for a listing.
    pub fn route<'a>(&'a self, own: &'a RepositorySpec, name: &str, version: Option<&str>) -> Vec<&'a RepositorySpec> {
        let mut route = Vec::new();
        for pattern in self.patterns.iter().filter(|pattern| pattern.name.is_match(name)) {
            match (&pattern.versions, version) {
                (Some(_), None) => route.push(&pattern.repository),
                (Some(wanted), Some(version)) if !Version::parse(version).is_some_and(|it| wanted.matches(&it)) => {}
                _ => {
                    route.push(&pattern.repository);
                    return route;
                }
            }
        }
        route.push(own);
        route.extend(self.fallbacks.iter().filter(|it| name.starts_with(&it.prefix)).map(|it| &it.repository));
        route
    }
}

fn repository(resolver: &Field) -> Result<RepositorySpec> {
    let field = resolver.get("repository");
    RepositorySpec::parse(field.value).map_err(|cause| error!(Config, "{}: {cause}", field.path))
}
