//! Listing and choosing versions.

use futures::{StreamExt, TryStreamExt};
use tidewright_fetch::oci::Store;
use tidewright_fetch::{ErrorKind, Result, bail};

use super::stored::announced_version;
use crate::repository::version_tag;
use crate::session::Session;
use crate::version::{self, VersionQuery};

const PARALLEL_LOOKUPS: usize = 8;

impl Session {
    /// Every version of a component, lowest first. Each tag is examined once and then remembered.
    pub async fn versions(&self, name: &str) -> Result<Vec<String>> {
        let candidates = self.candidates(name).await?;
        let lookups: Vec<_> = candidates.iter().map(|version| self.exists(name, version)).collect();
        let exists: Vec<bool> = futures::stream::iter(lookups).buffered(PARALLEL_LOOKUPS).try_collect().await?;
        Ok(candidates.into_iter().zip(exists).filter_map(|(version, exists)| exists.then_some(version)).collect())
    }

    /// The highest version that satisfies the query, in its own spelling.
    ///
    /// A pin costs no request. A constraint costs the tag list, and one manifest if the best tag is new.
    pub async fn select_version(&self, name: &str, query: &VersionQuery<'_>) -> Result<String> {
        let select = async {
            let chosen = if query.is_pin() { query.semver.to_owned() } else { self.highest(name, query).await? };
            query.check_downgrade(&chosen).map(|()| chosen)
        };
        select.await.map_err(|cause| cause.within(format_args!("component {name}")))
    }

    async fn highest(&self, name: &str, query: &VersionQuery<'_>) -> Result<String> {
        let rank = query.ranking()?;
        let candidates = self.candidates(name).await?;
        if candidates.is_empty() {
            bail!(NotFound, "no versions found in {}", super::list(&self.route(name, None)));
        }
        for version in rank(candidates) {
            if self.exists(name, &version).await? {
                return Ok(version);
            }
        }
        let filter =
            if query.filter.is_empty() { String::new() } else { format!(" and the filter {:?}", query.filter) };
        bail!(NoMatchingVersion, "no version matches {:?}{filter}", query.semver)
    }

    /// The versions that the tags could stand for.
    async fn candidates(&self, name: &str) -> Result<Vec<String>> {
        let mut versions = Vec::new();
        for repository in self.route(name, None) {
            for tag in self.component_store(repository, name).await?.tags().await? {
                // The tag of `1.0.0-rc+5` is also a version in its own right.
                versions.extend([tag.replacen(".build-", "+", 1), tag]);
            }
        }
        version::sort(&mut versions);
        Ok(versions)
    }

    async fn exists(&self, name: &str, version: &str) -> Result<bool> {
        for repository in self.route(name, Some(version)) {
            match holds(&self.component_store(repository, name).await?, name, version).await {
                Ok(true) => return Ok(true),
                Ok(false) => {}
                Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::InvalidInput) => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(false)
    }
}

async fn holds(store: &Store, name: &str, version: &str) -> Result<bool> {
    let tag = version_tag(version);
    let manifest = store.manifest(&store.resolve_cached(&tag).await?).await?;
    Ok(announced_version(store, manifest, name, &tag).await?.is_some_and(|announced| announced == version))
}
