//! A resource of an OCM component, in a registry or a CTF archive.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tidewright_ocm::{
    Client, Config, ConfigSource, Identity, Options, RepositorySpec, Session, Verification, VersionQuery,
};
use tidewright_source::{Content, LoneBlob, OcmResource, Source};

use super::logins::{in_home, registry_files};
use super::read;
use crate::terminal;

#[derive(clap::Args, Default, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "OCM source")]
#[group(id = "ocm_flags")]
pub(super) struct Args {
    /// The resource, as NAME or NAME,KEY=VALUE with its extra identity [default: the only one]
    #[arg(long, value_name = "NAME", value_parser = identity)]
    resource: Option<Identity>,
    /// Follow this reference to the component that holds the resource; may be repeated, outermost first
    #[arg(long, value_name = "NAME", value_parser = identity)]
    reference: Vec<Identity>,
    /// OCM configuration, on top of Docker's logins [default: ~/.ocmconfig]
    #[arg(long, value_name = "FILE")]
    ocm_config: Vec<PathBuf>,
}

fn identity(text: &str) -> Result<Identity, std::convert::Infallible> {
    let pairs = text.split(',').map(|part| part.split_once('=').unwrap_or(("name", part)));
    Ok(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
}

impl Args {
    pub fn given_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--resource", self.resource.is_some()),
            ("--reference", !self.reference.is_empty()),
            ("--ocm-config", !self.ocm_config.is_empty()),
        ];
        flags.into_iter().find(|(_, is_given)| *is_given).map(|(flag, _)| flag)
    }

    /// The content, and its name for people.
    pub async fn fetch(&self, reference: &str, demands: &[String]) -> Result<(Content, String)> {
        let Some((place, component)) =
            reference.rsplit_once("//").filter(|(place, _)| !place.is_empty() && !place.ends_with(':'))
        else {
            bail!("an OCM source has the form ocm:REPOSITORY//COMPONENT[:VERSION]");
        };
        let (name, wanted) = component.split_once(':').unwrap_or((component, "*"));
        let mut options = Options::default();
        let repository = if Path::new(place).exists() || place.starts_with(['.', '/']) {
            let path = Path::new(place).canonicalize().with_context(|| format!("cannot read {place}"))?;
            options.ctf_root = path.parent().map(Path::to_owned);
            RepositorySpec::ctf(path)
        } else {
            RepositorySpec::registry(place, "")?
        };
        let mut verifications = Vec::new();
        for demand in demands {
            anyhow::ensure!(!demand.is_empty(), "for an OCM source, --verify needs [SIGNATURE=]FILE");
            let (signature, key) = demand.split_once('=').unwrap_or(("default", demand));
            verifications.push(Verification::new(signature, read(key.as_ref()).await?));
        }

        let client = Client::new(options);
        let session = Session::new(&client, repository, self.config().await?);
        let version = session.select_version(name, &VersionQuery::new(wanted)).await?;
        let source = OcmResource {
            root: session.component(name, &version, &verifications).await?,
            session,
            references: self.reference.clone(),
            selector: self.resource.clone(),
            refuses_unverified: true,
            lone_blob: LoneBlob::File,
        };
        let pin = source.resolve().await?;
        let label =
            format!("ocm:{place}//{name}:{version} ({})", pin.holder.descriptor().resource(&pin.selector)?.name);
        Ok((source.fetch(&pin, &client.cache).await?, label))
    }

    async fn config(&self) -> Result<Config> {
        let logins = registry_files();
        let own = in_home(".ocmconfig").filter(|path| self.ocm_config.is_empty() && path.is_file());
        let mut documents = Vec::new();
        for path in logins.iter().chain(&own).chain(&self.ocm_config) {
            documents.push((logins.contains(path), path.display().to_string(), read(path).await?));
        }
        let sources = documents.iter().map(|(is_docker, origin, content)| match is_docker {
            true => ConfigSource::Docker { origin, content },
            false => ConfigSource::Ocm { origin, content },
        });
        let config = Config::parse_trusted(&sources.collect::<Vec<_>>())?;
        config.warnings().iter().for_each(|warning| terminal::warn(warning));
        Ok(config)
    }
}
