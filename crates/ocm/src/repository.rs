use std::fmt;
use std::path::PathBuf;

use serde_json::Value;
use tidewright_fetch::oci::check_repository;
use tidewright_fetch::{Error, ErrorKind, Host, Result, bail, error};

/// Where component versions are stored: an OCI registry, or a folder or archive in the Common Transport Format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepositorySpec(pub(crate) Location);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Registry {
        host: Host,
        /// The URL's path and the sub-path, joined.
        path: String,
        /// The path for which credentials are looked up.
        credential_path: String,
    },
    Ctf {
        path: PathBuf,
        read_only: bool,
    },
}

impl RepositorySpec {
    /// Reads the JSON form, which its `type` selects.
    pub fn parse(spec: &Value) -> Result<Self> {
        let text = |field: &str| match &spec[field] {
            Value::Null => Ok(""),
            other => other.as_str().ok_or_else(|| error!(RepositorySpec, "{field} must be a string")),
        };
        let required = |field: &str| match text(field)? {
            "" => bail!(RepositorySpec, "{field} is required"),
            value => Ok(value),
        };
        let kind = required("type")?;
        match kind.strip_suffix("/v1").unwrap_or(kind) {
            "OCIRepository" | "OCIRegistry" | "ociRegistry" | "OCI" | "oci" => {
                Self::registry(required("baseUrl")?, text("subPath")?)
            }
            "CommonTransportFormat" | "CTF" | "ctf" => {
                let read_only = spec["accessMode"] == "readonly" || spec["accessMode"] == 1;
                Ok(Self(Location::Ctf { path: required("filePath")?.into(), read_only }))
            }
            _ => bail!(RepositorySpec, "unsupported repository type {kind:?}"),
        }
    }

    /// `base_url` is `[scheme://]host[:port][/path]`, and `http://` selects plain HTTP.
    pub fn registry(base_url: &str, sub_path: &str) -> Result<Self> {
        let invalid = |cause: Error| Error::new(ErrorKind::RepositorySpec, format!("baseUrl or subPath: {cause}"));
        let (host, url_path) = Host::split(base_url).map_err(invalid)?;
        let (url_path, sub_path) = (url_path.trim_matches('/'), sub_path.trim_matches('/'));
        let path = join(url_path, sub_path);
        if !path.is_empty() {
            check_repository(&path).map_err(invalid)?;
        }
        let credential_path = if sub_path.is_empty() { url_path } else { sub_path }.to_owned();
        Ok(Self(Location::Registry { host, path, credential_path }))
    }

    /// A relative path starts at [`Options::ctf_root`](crate::Options::ctf_root).
    pub fn ctf(path: impl Into<PathBuf>) -> Self {
        Self(Location::Ctf { path: path.into(), read_only: false })
    }
}

impl fmt::Display for RepositorySpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Location::Registry { host, path, .. } => f.write_str(&join(&host.to_string(), path)),
            Location::Ctf { path, .. } => write!(f, "{}", path.display()),
        }
    }
}

pub(crate) fn join(first: &str, second: &str) -> String {
    if first.is_empty() || second.is_empty() { format!("{first}{second}") } else { format!("{first}/{second}") }
}

/// The OCI repository of a component, beneath a repository's path.
pub(crate) fn component_path(component: &str) -> String {
    format!("component-descriptors/{component}")
}

/// A tag cannot hold a `+`.
pub(crate) fn version_tag(version: &str) -> String {
    version.replacen('+', ".build-", 1)
}
