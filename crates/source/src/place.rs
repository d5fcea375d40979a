//! Where content lies outside the cluster, and which state of it is followed.

use tidewright_api::core::{GitReference, HelmSource, HttpRepository, OciReference, SourceReference};
use tidewright_fetch::digest::Digest;
use tidewright_fetch::{Result, Url, bail, parse_url};

use crate::access::registry_host;
use crate::chart_repository::HelmChart;
use crate::git::{GitRef, GitRepository};
use crate::registry::{OciArtifact, OciRef};

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Web(HttpRepository),
    Git(GitRepository),
    Oci(OciArtifact),
    Helm(HelmChart),
}

impl Place {
    /// `None` for a source in the cluster.
    pub fn of(source: &SourceReference) -> Option<Result<Self>> {
        Some(if let Some(server) = &source.http_repository {
            Ok(Self::Web(HttpRepository { secret_ref: None, interval: None, ..server.clone() }))
        } else if let Some(git) = &source.git {
            git_ref(&git.reference.clone().unwrap_or_default())
                .and_then(|reference| GitRepository::of_tenant(&git.url, reference))
                .map(Self::Git)
        } else if let Some(oci) = &source.oci {
            oci_ref(&oci.reference.clone().unwrap_or_default())
                .and_then(|reference| OciArtifact::new(&oci.url, reference))
                .map(Self::Oci)
        } else {
            let HelmSource { repository, chart, version, .. } = &**source.helm.as_ref()?;
            Self::of_chart(repository, chart, version)
        })
    }

    /// The repository may be a registry.
    pub fn of_chart(repository: &str, chart: &str, version: &str) -> Result<Self> {
        let (repository, chart, version) = (repository.trim(), chart.trim(), version.trim());
        if repository.starts_with("oci://") {
            let url = format!("{}/{chart}", repository.trim_end_matches('/'));
            return OciArtifact::new(&url, OciRef::Version(version.to_owned())).map(Self::Oci);
        }
        HelmChart::new(repository, chart, version).map(Self::Helm)
    }

    /// The server that gets the source's login. `None` if it is not reached over HTTP.
    pub fn origin(&self, plain_http: bool) -> Result<Option<Url>> {
        let url = match self {
            Self::Web(server) => Some(parse_url(&server.url)?),
            Self::Git(git) => git.web_url().cloned(),
            Self::Oci(oci) => Some(registry_host(&oci.host, plain_http).origin()?),
            Self::Helm(helm) => Some(helm.index.clone()),
        };
        Ok(url.and_then(|url| url.join("/").ok()))
    }
}

fn git_ref(GitReference { branch, tag, semver, commit, name }: &GitReference) -> Result<GitRef> {
    Ok(match [branch, tag, semver, commit, name].map(|text| text.trim()) {
        ["", "", "", "", ""] => GitRef::Default,
        [branch, "", "", "", ""] => GitRef::Name(format!("refs/heads/{}", branch.trim_start_matches("refs/heads/"))),
        ["", tag, "", "", ""] => GitRef::Name(format!("refs/tags/{}", tag.trim_start_matches("refs/tags/"))),
        ["", "", semver, "", ""] => GitRef::Version(semver.to_owned()),
        [_, "", "", commit, ""] => GitRef::Commit(commit.to_ascii_lowercase()),
        ["", "", "", "", name] => GitRef::guess(name),
        _ => bail!(InvalidInput, "ref: set only one of branch, tag, semver, commit and name"),
    })
}

fn oci_ref(OciReference { tag, semver, digest }: &OciReference) -> Result<OciRef> {
    Ok(match [tag, semver, digest].map(|text| text.trim()) {
        ["", "", ""] => OciRef::Default,
        [tag, "", ""] => OciRef::Tag(tag.replace('+', "_")),
        ["", semver, ""] => OciRef::Version(semver.to_owned()),
        [tag, "", digest] => {
            OciRef::Digest(Digest::parse(digest).map_err(|it| it.within("ref.digest"))?, tag.to_owned())
        }
        _ => bail!(InvalidInput, "ref: set only one of tag, semver and digest"),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn place(source: Value) -> Result<Place> {
        Place::of(&serde_json::from_value(source).unwrap()).unwrap()
    }

    #[test]
    fn what_could_mean_two_things_is_refused() {
        let git = |reference| json!({"git": {"url": "https://git.example/a", "ref": reference}});
        let oci = |url, reference| json!({"oci": {"url": url, "ref": reference}});
        for (source, cause) in [
            (git(json!({"branch": "main", "tag": "v1"})), "only one of"),
            (git(json!({"commit": "1a2b3c4"})), "whole hash"),
            (git(json!({"branch": "release/*"})), "no name of a branch"),
            (git(json!({"semver": "newest"})), "no range"),
            (oci("oci://r.example/a:1", json!({"tag": "2"})), "names a tag or digest already"),
            (oci("https://r.example/a", json!({})), "oci://HOST/NAME"),
            (oci("oci://r.example/a", json!({"tag": "1", "semver": "1.x"})), "only one of"),
            (json!({"helm": {"repository": "charts.example", "chart": "a"}}), "must start with http"),
        ] {
            let message = place(source.clone()).unwrap_err().to_string();
            assert!(message.contains(cause), "{source}: {message}");
        }
    }

    #[test]
    fn two_spellings_of_a_place_are_one() {
        let helm =
            |repository| place(json!({"helm": {"repository": repository, "chart": "a", "version": "1.x"}})).unwrap();
        assert_eq!(
            helm("oci://r.example/c/"),
            place(json!({"oci": {"url": "oci://r.example/c/a", "ref": {"semver": "1.x"}}})).unwrap()
        );
        assert_eq!(helm("https://c.example/x"), helm(" https://c.example/x/\n"));
        assert_eq!(helm("https://c.example/x"), helm("https://c.example/x/index.yaml"));
    }
}
