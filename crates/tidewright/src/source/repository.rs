//! Git repositories, registries and Helm repositories, under the user's own logins.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use tidewright_fetch::{Client, Options};
use tidewright_source::{Access, GitRef, GitRepository, OciArtifact, OciRef, Place, Remote, Runner, Source, Trust};

use super::content::Content;
use super::logins;

#[derive(clap::Args, Default, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Repositories")]
#[group(id = "repository_flags")]
pub(super) struct Args {
    /// For Git: a branch, a tag, the whole hash of a commit, or a range of versions [default: HEAD]
    #[arg(long = "ref", value_name = "REF", conflicts_with = "chart_version")]
    git_ref: Option<String>,
    /// A version or a range, of a chart or among the tags [default: the highest, or the tag latest]
    #[arg(long = "version", value_name = "VERSION")]
    chart_version: Option<String>,
    /// The Helm repository in which SOURCE is a chart
    #[arg(long, value_name = "URL")]
    pub repo: Option<String>,
    /// Speak to registries without TLS
    #[arg(long)]
    plain_http: bool,
    /// Also trust the certificate authorities in this file
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

impl Args {
    /// `None` if `location` is in no repository. A file or directory wins over a chart of the same name.
    pub async fn place(&self, location: &str) -> Result<Option<Place>> {
        let version = self.chart_version.as_deref();
        if let Some(url) =
            location.strip_prefix("git+").filter(|_| self.repo.is_none() && !Path::new(location).exists())
        {
            let reference = version.map(|range| GitRef::Version(range.to_owned()));
            let reference = reference.unwrap_or_else(|| GitRef::guess(self.git_ref.as_deref().unwrap_or_default()));
            return Ok(Some(Place::Git(GitRepository::new(url, reference)?)));
        } else if self.git_ref.is_some() {
            bail!("--ref is for a source of the form git+URL");
        } else if let Some(repository) = &self.repo {
            return Ok(Some(Place::of_chart(repository, location, version.unwrap_or_default())?));
        } else if location.starts_with("oci://") {
            let reference = version.map_or(OciRef::Default, |version| OciRef::Version(version.to_owned()));
            return Ok(Some(Place::Oci(OciArtifact::new(location, reference)?)));
        }
        let is_name = |text: &str| !text.is_empty() && !text.starts_with('.') && !text.contains(['/', ':']);
        let parts = location.split_once('/').filter(|(name, chart)| is_name(name) && is_name(chart));
        if let Some((name, chart)) = parts.filter(|_| !Path::new(location).exists()) {
            match logins::helm_repository_url(name).await? {
                Some(url) => return Ok(Some(Place::of_chart(&url, chart, version.unwrap_or_default())?)),
                // Without a version, a name that has a dot or an existing directory is more likely a mistyped file.
                None if version.is_some() || !(chart.contains('.') || Path::new(name).exists()) => {
                    bail!("{location} is no file, and `helm repo add` has made no repository {name}")
                }
                None => {}
            }
        }
        if version.is_some() {
            bail!("--version is for a source in a repository, and {} is not", super::content::label_of(location));
        }
        Ok(None)
    }

    pub async fn access(&self) -> Result<Access> {
        let mut logins = logins::of_user().await?;
        if let Some(file) = &self.ca_file {
            logins.authority = logins::text_of(file).await?;
            tidewright_fetch::tls::certificates(logins.authority.as_bytes(), &file.display().to_string())?;
        }
        // A command reads each file once, so all of a source may stay.
        let client = Client::new(Options { cache_bytes: 512 << 20, ..Options::default() });
        Ok(Access { client, logins, runner: Runner::User, plain_http: self.plain_http })
    }

    pub async fn fetch(&self, place: Place, trust: Option<Trust>) -> Result<Content> {
        let is_package = !matches!(place, Place::Git(_));
        let remote = Remote { place, access: self.access().await?, trust };
        let pin = remote.resolve().await?;
        let files = remote.fetch(&pin, &remote.access.client.cache).await?.files;
        Ok(Content {
            files,
            label: format!("{} {}", pin.url, pin.revision),
            is_package,
            is_from_repository: true,
            ..Content::default()
        })
    }
}
