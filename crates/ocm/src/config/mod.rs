//! `.ocmconfig` documents and Docker configurations.

mod credentials;
mod http;
mod resolvers;
mod trust;

use serde_json::Value;
use tidewright_fetch::secret_document::{self, Field};
use tidewright_fetch::{Result, bail};

/// One document of configuration.
#[derive(Clone, Copy)]
pub enum ConfigSource<'a> {
    /// An `.ocmconfig`. Errors cite `origin`, such as `Secret team-a/registry`.
    Ocm { origin: &'a str, content: &'a [u8] },
    /// A `.dockerconfigjson`.
    Docker { origin: &'a str, content: &'a [u8] },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CopyMode {
    /// External resources stay where they are.
    #[default]
    LocalBlobs,
    /// Images and charts are copied too.
    AllResources,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UploadType {
    /// Copies are stored with the component.
    #[default]
    LocalBlob,
    /// Copies of OCI artifacts get a repository of their own in the target registry.
    OciArtifact,
}

/// How a component version is replicated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transfer {
    /// How many levels of references are copied along. [`u32::MAX`] means all.
    pub depth: u32,
    pub copy_mode: CopyMode,
    pub upload_type: UploadType,
}

/// The merged configuration of one piece of work. It holds secrets, and so has no `Debug`.
#[derive(Clone, Default)]
pub struct Config {
    trust: trust::Trust,
    pub(crate) credentials: credentials::Credentials,
    pub(crate) resolvers: resolvers::Resolvers,
    pub(crate) http: http::HttpConfig,
    /// Those that every root component must carry.
    pub(crate) signatures: Vec<String>,
    transfer: Transfer,
}

impl Config {
    /// Merges documents in order. It reads no file and runs no program, whatever they say.
    pub fn parse(sources: &[ConfigSource<'_>]) -> Result<Self> {
        Self::default().read(sources)
    }

    /// As [`Config::parse`], for documents of the user who runs this process: the files that they name are read now,
    /// and Docker's credential helpers are run when needed.
    pub fn parse_trusted(sources: &[ConfigSource<'_>]) -> Result<Self> {
        Self { trust: trust::Trust { is_granted: true, warnings: Vec::new() }, ..Self::default() }.read(sources)
    }

    /// Settings that were ignored because they name files or programs.
    pub fn warnings(&self) -> &[String] {
        &self.trust.warnings
    }

    pub fn transfer(&self) -> Transfer {
        self.transfer
    }

    fn read(mut self, sources: &[ConfigSource<'_>]) -> Result<Self> {
        for source in sources {
            let (origin, outcome) = match *source {
                ConfigSource::Ocm { origin, content } => (origin, self.read_ocm(content)),
                ConfigSource::Docker { origin, content } => {
                    (origin, self.credentials.read_docker(content, &mut self.trust))
                }
            };
            outcome.map_err(|cause| cause.within(origin))?;
        }
        Ok(self)
    }

    fn read_ocm(&mut self, content: &[u8]) -> Result<()> {
        let document = secret_document::parse(content)?;
        let root = Field::root(&document);
        if !matches!(root.get("type").text()?, "generic.config.ocm.software" | "generic.config.ocm.software/v1") {
            bail!(Config, "type must be generic.config.ocm.software/v1");
        }
        self.read_entries(&root)
    }

    fn read_entries(&mut self, generic: &Field) -> Result<()> {
        let mut nested = Vec::new();
        for entry in generic.get("configurations").items()? {
            match entry.type_name()? {
                "generic.config.ocm.software" => nested.push(entry),
                "credentials.config.ocm.software" => self.credentials.read(&entry, &mut self.trust)?,
                "resolvers.config.ocm.software" => self.resolvers.read_patterns(&entry)?,
                "ocm.config.ocm.software" => self.resolvers.read_fallbacks(&entry)?,
                "transfer.config.ocm.software" => self.read_transfer(&entry)?,
                "signing.config.ocm.software" => self.read_signing(&entry)?,
                "http.config.ocm.software" => self.http.read(&entry, &mut self.trust)?,
                _ => {}
            }
        }
        nested.iter().try_for_each(|entry| self.read_entries(entry))
    }

    fn read_signing(&mut self, entry: &Field) -> Result<()> {
        let verifier = entry.get("verifier");
        if !matches!(verifier.type_name()?, "" | "RSASigningConfiguration") {
            return Err(verifier.get("type").invalid("RSASigningConfiguration/v1alpha1, the only supported verifier"));
        }
        let name = entry.get("signature").text()?;
        if !name.is_empty() && !self.signatures.iter().any(|known| known == name) {
            self.signatures.push(name.into());
        }
        Ok(())
    }

    fn read_transfer(&mut self, entry: &Field) -> Result<()> {
        let recursive = entry.get("recursive");
        match (recursive.value, recursive.value.as_i64()) {
            (Value::Null | Value::Bool(false), _) | (_, Some(0)) => {}
            (Value::Bool(true), _) | (_, Some(-1)) => self.transfer.depth = u32::MAX,
            (_, Some(depth @ 1..)) => self.transfer.depth = u32::try_from(depth).unwrap_or(u32::MAX),
            _ => return Err(recursive.invalid("-1 or a depth")),
        }
        match entry.get("copyMode").text()? {
            "" => {}
            "localBlob" => self.transfer.copy_mode = CopyMode::LocalBlobs,
            "allResources" => self.transfer.copy_mode = CopyMode::AllResources,
            _ => return Err(entry.get("copyMode").invalid("localBlob or allResources")),
        }
        match entry.get("uploadType").text()? {
            "" => {}
            "localBlob" => self.transfer.upload_type = UploadType::LocalBlob,
            "ociArtifact" => self.transfer.upload_type = UploadType::OciArtifact,
            _ => return Err(entry.get("uploadType").invalid("localBlob or ociArtifact")),
        }
        Ok(())
    }
}
