use std::sync::Arc;

use anyhow::{Result, bail};
use tidewright_cluster::Cluster;
use tidewright_owner::release::Release;

use super::{Kind, OwnerView};
use crate::connection::Connection;

/// `NAME` or `KIND/NAME`.
#[derive(Clone)]
pub struct Reference {
    kind: Option<Kind>,
    name: String,
}

impl std::str::FromStr for Reference {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (word, name) = text.split_once('/').map_or((None, text), |(word, name)| (Some(word), name));
        let is_named = |kind: &Kind, word: &str| {
            let (word, group) = word.split_once('.').map_or((word, None), |(word, group)| (word, Some(group)));
            word.to_lowercase().trim_end_matches('s') == kind.name().to_lowercase()
                && group.is_none_or(|group| kind.resource().is_some_and(|resource| *resource.kind.group == *group))
        };
        let kind = word.map(|word| Kind::ALL.into_iter().find(|kind| is_named(kind, word)));
        if kind == Some(None) || name.is_empty() || name.contains('/') {
            return Err("expected NAME or KIND/NAME, with the kind release, component, namespaceddeployer or deployer"
                .to_owned());
        }
        Ok(Self { kind: kind.flatten(), name: name.to_owned() })
    }
}

impl Reference {
    /// A bare name must match exactly one owner among `kinds`.
    pub async fn find(&self, connection: &Connection, kinds: &[Kind]) -> Result<OwnerView> {
        let kinds = self.kind.as_ref().map_or(kinds, std::slice::from_ref);
        let reads =
            kinds.iter().map(|kind| OwnerView::read(&connection.cluster, &connection.namespace, *kind, &self.name));
        let (mut found, mut errors) = (Vec::new(), Vec::new());
        for read in futures::future::join_all(reads).await {
            match read {
                Ok(owner) => found.extend(owner),
                Err(error) => errors.push(error),
            }
        }
        if found.len() > 1 {
            let choices: Vec<_> = found.iter().map(OwnerView::reference).collect();
            bail!("several owners have this name; say {}", choices.join(" or "));
        }
        match (found.pop(), errors.into_iter().next()) {
            (Some(owner), _) => Ok(owner),
            (None, Some(error)) => Err(error.into()),
            (None, None) => {
                let what = self.kind.map_or("owner", Kind::name);
                bail!(
                    "found no {what} {} from namespace {}; `tidewright list -A` shows all",
                    self.name,
                    connection.namespace
                )
            }
        }
    }
}

pub fn release_of(cluster: &Arc<Cluster>, owner: &OwnerView) -> Option<Release> {
    let namespace = owner.name.namespace.as_deref().filter(|_| owner.kind == Kind::Release)?;
    Some(Release::new(cluster, namespace, &owner.name.name))
}
