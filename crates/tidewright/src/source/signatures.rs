//! The flags that demand a signature.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use tidewright_source::{Identity, Trust};

use super::input::read;
use super::logins::in_home;

#[derive(clap::Args, Default, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Signatures")]
#[group(id = "signature_flags")]
pub(super) struct Args {
    /// Demand a signature by a public key of cosign, PGP or SSH in this file; may be repeated. For OCM, each is
    /// [SIGNATURE=]FILE and must have signed [default: --keyring, or ~/.gnupg/pubring.gpg]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "")]
    pub verify: Vec<String>,
    /// The same as --verify FILE
    #[arg(long, value_name = "FILE")]
    keyring: Option<PathBuf>,
    /// Demand a keyless signature under this trusted_root.json of Sigstore
    #[arg(long, value_name = "FILE", requires_all = ["certificate_oidc_issuer", "signer"])]
    trusted_root: Option<PathBuf>,
    /// Who must have vouched for the signer
    #[arg(long, value_name = "URL", requires = "trusted_root")]
    certificate_oidc_issuer: Option<String>,
    /// The signer's e-mail address or URI
    #[arg(long, value_name = "SUBJECT", group = "signer", requires = "trusted_root")]
    certificate_identity: Option<String>,
    /// A regular expression for all of it
    #[arg(long, value_name = "PATTERN", group = "signer", requires = "trusted_root")]
    certificate_identity_regexp: Option<String>,
}

impl Args {
    pub fn is_only_verify(&self) -> bool {
        self.keyring.is_none() && self.trusted_root.is_none()
    }

    pub fn is_demanded(&self) -> bool {
        !(self.verify.is_empty() && self.is_only_verify())
    }

    pub async fn trust(&self) -> Result<Option<Trust>> {
        if self.is_demanded() { self.demanded_trust().await.map(Some) } else { Ok(None) }
    }

    pub async fn demanded_trust(&self) -> Result<Trust> {
        let named = self.verify.iter().filter(|name| !name.is_empty()).map(PathBuf::from);
        let mut files: Vec<_> = named.chain(self.keyring.clone()).collect();
        if files.is_empty() && self.trusted_root.is_none() {
            let Some(own) = in_home(".gnupg/pubring.gpg").filter(|path| path.is_file()) else {
                bail!("--verify needs a FILE with public keys, or --trusted-root");
            };
            files.push(own);
        }
        let mut trust = Trust::new(None);
        for file in files {
            let has_key = trust.add_keys(&read(&file).await?, None).with_context(|| file.display().to_string())?;
            ensure!(has_key, "{} holds no public key of cosign, PGP or SSH", file.display());
        }
        if let Some(root) = &self.trusted_root {
            let subject = self
                .certificate_identity
                .as_deref()
                .map(Identity::exactly)
                .or(self.certificate_identity_regexp.clone());
            let issuer = self.certificate_oidc_issuer.as_deref().map(Identity::exactly);
            let identity = Identity { issuer: issuer.unwrap_or_default(), subject: subject.unwrap_or_default() };
            trust.add_identities(&[identity], &read(root).await?).with_context(|| root.display().to_string())?;
        }
        Ok(trust)
    }
}
