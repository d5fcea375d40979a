//! A source outside the cluster as a Component asks for it, with the Secrets that it names.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tidewright_api::core::{SecretReference, SourceReference, Verify};
use tidewright_api::duration;
use tidewright_fetch::digest::fingerprint;
use tidewright_source::{Access, Identity, Logins, Place, Remote, Trust};

use crate::component::inputs::InputReader;
use crate::component::outcome::Outcome;
use crate::runtime::Data;

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const TRUSTED_ROOT: &str = "trusted_root.json";

/// What the four members of `sourceRef` that are polled have in common.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub field: &'static str,
    logins: [Option<&'a SecretReference>; 2],
    plain_http: bool,
    interval: Option<&'a String>,
    verify: Option<&'a Verify>,
}

impl<'a> Terms<'a> {
    pub fn of(source: &'a SourceReference) -> Self {
        let terms = |field, login: &'a Option<_>, interval: &'a Option<_>| Self {
            field,
            logins: [login.as_ref(), None],
            plain_http: false,
            interval: interval.as_ref(),
            verify: None,
        };
        if let Some(git) = &source.git {
            Self { verify: git.verify.as_ref(), ..terms("sourceRef.git", &git.secret_ref, &git.interval) }
        } else if let Some(oci) = &source.oci {
            let logins = [oci.secret_ref.as_ref(), oci.cert_secret_ref.as_ref()];
            Self {
                logins,
                plain_http: oci.insecure,
                verify: oci.verify.as_ref(),
                ..terms("sourceRef.oci", &None, &oci.interval)
            }
        } else if let Some(helm) = &source.helm {
            let logins = [helm.secret_ref.as_ref(), helm.cert_secret_ref.as_ref()];
            Self {
                logins,
                plain_http: helm.insecure,
                verify: helm.verify.as_ref(),
                ..terms("sourceRef.helm", &None, &helm.interval)
            }
        } else {
            let server = source.http_repository.as_ref();
            terms(
                "sourceRef.httpRepository",
                server.map_or(&None, |it| &it.secret_ref),
                server.map_or(&None, |it| &it.interval),
            )
        }
    }

    /// Starts with the field.
    pub fn fault(&self, cause: impl std::fmt::Display) -> String {
        format!("spec.{}: {cause}", self.field)
    }

    pub fn interval(&self, place: &Place, requeue: Duration) -> Result<Duration, String> {
        let usual = Duration::from_secs(if matches!(place, Place::Web(_)) { 30 } else { 60 });
        let given = self.interval.map(|text| duration::parse(text)).transpose();
        let given = given.map_err(|cause| format!("spec.{}.interval: {cause}", self.field))?;
        Ok(given.filter(|it| !it.is_zero()).unwrap_or(usual.min(requeue)).max(SHORTEST_INTERVAL))
    }
}

pub struct Wanted<'a> {
    pub place: Place,
    pub terms: Terms<'a>,
    logins: Vec<Arc<Data>>,
    keys: Option<Arc<Data>>,
    trusted_root: Option<Arc<Data>>,
}

impl<'a> Wanted<'a> {
    pub async fn read(place: Place, reader: &InputReader<'a>) -> Result<Self, Outcome> {
        let terms = Terms::of(&reader.component.spec.source_ref);
        let mut wanted = Self { place, logins: Vec::new(), keys: None, trusted_root: None, terms };
        let Terms { field, logins, verify, .. } = wanted.terms;
        for login in logins.into_iter().flatten() {
            wanted.logins.push(reader.secret(field, &login.name).await?);
        }
        if let Some(keys) = verify.and_then(|it| it.secret_ref.as_ref()) {
            wanted.keys = Some(reader.secret(&format!("{field}.verify"), &keys.name).await?);
        }
        if let Some(root) = verify.and_then(|it| it.trusted_root_secret_ref.as_ref()) {
            wanted.trusted_root = Some(reader.secret(&format!("{field}.verify"), &root.name).await?);
        }
        Ok(wanted)
    }

    /// Equal for those who would get the same answers, whatever their Secrets are called.
    pub fn key(&self) -> [u8; 32] {
        let of_secrets = |secrets: &[Arc<Data>]| {
            fingerprint(secrets.iter().flat_map(|it| &it.entries).flat_map(|(key, value)| [key.as_bytes(), value]))
        };
        let Terms { field, plain_http, verify, .. } = self.terms;
        let demand = verify.map(|it| (it.provider, it.mode, &it.match_oidc_identity));
        let terms = fingerprint([format!("{:?}", (&self.place, field, plain_http, demand))]);
        fingerprint([
            terms,
            of_secrets(&self.logins),
            of_secrets(self.keys.as_slice()),
            of_secrets(self.trusted_root.as_slice()),
        ])
    }

    pub fn open(&self, anonymous: &Access) -> Result<Remote, String> {
        let (Terms { field, plain_http, verify, .. }, mut logins) = (self.terms, Logins::default());
        if let Some(first) = self.terms.logins.into_iter().flatten().next() {
            let entries: BTreeMap<_, _> = self.logins.iter().flat_map(|secret| secret.entries.clone()).collect();
            let origin = self.place.origin(plain_http).map_err(|cause| self.terms.fault(cause))?;
            logins = Logins::of_secret(&entries, origin)
                .map_err(|cause| self.terms.fault(format!("Secret {}: {cause}", first.name)))?;
        }
        let trust = verify
            .map(|verify| self.trust(verify))
            .transpose()
            .map_err(|cause| format!("spec.{field}.verify: {cause}"))?;
        Ok(Remote { place: self.place.clone(), access: Access { logins, plain_http, ..anonymous.clone() }, trust })
    }

    fn trust(&self, verify: &Verify) -> Result<Trust, String> {
        if verify.mode.is_some() && !matches!(self.place, Place::Git(_)) {
            return Err("mode is for Git".to_owned());
        }
        let mut trust = Trust::new(verify.mode);
        if let Some((keys, SecretReference { name })) = self.keys.as_ref().zip(verify.secret_ref.as_ref()) {
            let mut has_key = false;
            for (key, content) in &keys.entries {
                has_key |= trust
                    .add_keys(content, verify.provider)
                    .map_err(|cause| format!("Secret {name}, key {key}: {cause}"))?;
            }
            if !has_key {
                return Err(format!(
                    "Secret {name} holds no public key{}",
                    verify.provider.map_or("", |_| " for this provider")
                ));
            }
        }
        let identities = verify
            .match_oidc_identity
            .iter()
            .map(|it| Identity { issuer: it.issuer.clone(), subject: it.subject.clone() });
        match (&self.trusted_root, &identities.collect::<Vec<_>>()[..]) {
            (_, []) if self.keys.is_some() => {}
            (Some(root), identities @ [_, ..]) => {
                let root = root
                    .entries
                    .get(TRUSTED_ROOT)
                    .ok_or(format!("the Secret of trustedRootSecretRef has no key {TRUSTED_ROOT}"))?;
                trust.add_identities(identities, root).map_err(|cause| cause.to_string())?;
            }
            _ => return Err("set secretRef, or both matchOIDCIdentity and trustedRootSecretRef".to_owned()),
        }
        Ok(trust)
    }
}
