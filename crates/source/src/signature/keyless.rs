//! Signatures under a short-lived certificate, checked offline against a trusted root.

use regex::Regex;
use sigstore_verify::trust_root::TrustedRoot;
use sigstore_verify::types::{Artifact, Bundle};
use sigstore_verify::{VerificationPolicy, Verifier};
use tidewright_fetch::{Result, bail, error};

/// Each is the whole text, or a regular expression that matches all of it.
#[derive(Clone, Debug)]
pub struct Identity {
    pub issuer: String,
    pub subject: String,
}

impl Identity {
    pub fn exactly(text: &str) -> String {
        regex::escape(text)
    }
}

struct Pattern(String, Regex);

impl Pattern {
    fn new(text: &str) -> Result<Self> {
        let invalid = |_| error!(Config, "{text:?} is no regular expression");
        // On its own first: `a)|(b` would get past the anchors.
        Regex::new(text)
            .and_then(|_| Regex::new(&format!("^(?:{text})$")))
            .map(|it| Self(text.to_owned(), it))
            .map_err(invalid)
    }

    fn admits(&self, text: &str) -> bool {
        self.0 == text || self.1.is_match(text)
    }
}

pub struct Keyless {
    verifier: Verifier,
    signers: Vec<(Pattern, Pattern)>,
}

impl Keyless {
    pub fn new(identities: &[Identity], trusted_root: &[u8]) -> Result<Self> {
        let text = tidewright_yaml::decode(trusted_root).unwrap_or_default();
        let root = TrustedRoot::from_json(&text)
            .map_err(|_| error!(Config, "the trusted root is no trusted_root.json of Sigstore"))?;
        let verifier =
            Verifier::new(&root).map_err(|cause| error!(Config, "the trusted root cannot be used: {cause}"))?;
        let signers =
            identities.iter().map(|it| Ok((Pattern::new(it.issuer.trim())?, Pattern::new(it.subject.trim())?)));
        Ok(Self { verifier, signers: signers.collect::<Result<_>>()? })
    }

    /// Checks the chain, the certificate's timestamp, the log's entry and the time of signing, and then who signed.
    pub fn verify(&self, artifact: Artifact, bundle: &Bundle) -> Result<()> {
        let verified = self.verifier.verify(artifact, bundle, &VerificationPolicy::any_identity());
        let verified = verified.map_err(|cause| error!(Signature, "a keyless signature is invalid: {cause}"))?;
        let Some((issuer, subject)) = verified.issuer().zip(verified.identity().map(|it| it.as_str())) else {
            bail!(Signature, "the certificate of a keyless signature names no issuer or no subject");
        };
        if !self.signers.iter().any(|(issuers, subjects)| issuers.admits(issuer) && subjects.admits(subject)) {
            bail!(Signature, "it is signed by {subject} of {issuer}, who is not among the accepted signers");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_must_match_all_of_a_name() {
        let admits = |pattern, text| Pattern::new(pattern).is_ok_and(|it| it.admits(text));
        assert!(
            admits("a+b@work.example", "a+b@work.example")
                && admits("^https://ci.example/shop/.*$", "https://ci.example/shop/x")
        );
        assert!(!admits("ada@work.example", "ada@work.example.org") && !admits("a|b", "ab") && !admits("a)|(b", "ax"));
    }
}
