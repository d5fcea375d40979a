//! Which credentials go to which host.

use std::collections::BTreeMap;

use super::{Config, Field, glob};
use crate::descriptor::Identity;
use crate::error::{Result, error};
use crate::oci::reference::Host;
use crate::signature::Padding;

type Properties = BTreeMap<String, String>;

/// What we present to one host. Empty fields are absent.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Login {
    pub username: String,
    pub password: String,
    /// Sent to the registry as it is.
    pub access_token: String,
    /// Exchanged for access tokens at the registry's token service.
    pub refresh_token: String,
    /// Further roots for the host's TLS certificate.
    pub certificate_authority: String,
}

#[derive(Clone)]
pub(super) struct Consumer {
    identity: Identity,
    path: Option<regex::Regex>,
    properties: Properties,
    typed: Option<Properties>,
}

impl Consumer {
    fn matches(&self, request: &Identity) -> bool {
        let own = &self.identity;
        let scheme = |identity: &'_ Identity| identity.get("scheme").map(|it| it.replace("oci", "https"));
        let (own_scheme, requested_scheme) = (scheme(own), scheme(request));
        let default_port = match own_scheme.as_deref().or(requested_scheme.as_deref()) {
            Some("https") => Some("443"),
            Some("http") => Some("80"),
            _ => None,
        };
        let is_plain = |(key, _): &(&String, &String)| !matches!(key.as_str(), "path" | "scheme" | "port");
        self.path.as_ref().is_none_or(|glob| glob.is_match(request.get("path").map_or("", String::as_str)))
            && (own_scheme.is_none() || requested_scheme.is_none() || own_scheme == requested_scheme)
            && own.get("port").map(String::as_str).or(default_port)
                == request.get("port").map(String::as_str).or(default_port)
            && own.iter().filter(is_plain).eq(request.iter().filter(is_plain))
    }

    fn specificity(&self, request: &Identity) -> impl Ord + use<> {
        let literal_path = self.identity.get("path").map(|path| path.chars().filter(|c| !"*?".contains(*c)).count());
        (self.identity == *request, self.identity.get("path") == request.get("path"), literal_path, self.identity.len())
    }
}

impl Config {
    pub(super) fn read_credentials(&mut self, entry: &Field) -> Result<()> {
        for consumer in entry.get("consumers").items()? {
            let mut identities = consumer.get("identities").items()?;
            identities.extend(Some(consumer.get("identity")).filter(|identity| !identity.value.is_null()));
            for credential in consumer.get("credentials").items()? {
                let typed = match credential.type_name()? {
                    "OCICredentials" | "RSACredentials" | "HelmHTTPCredentials" => true,
                    "Credentials" | "DirectCredentials" => false,
                    _ => {
                        self.warnings.push(format!("{} is ignored: its type is not supported", credential.path));
                        continue;
                    }
                };
                let properties =
                    self.read_properties(&if typed { credential } else { credential.get("properties") })?;
                for identity in &identities {
                    let consumer = self.consumer_for(identity)?;
                    if typed {
                        consumer.typed = Some(properties.clone());
                    } else {
                        consumer.properties.extend(properties.clone());
                    }
                }
            }
        }
        for repository in entry.get("repositories").items()? {
            let repository = repository.get("repository");
            if repository.type_name()? == "DockerConfig" {
                self.read_docker_repository(&repository)?;
            }
        }
        Ok(())
    }

    fn read_properties(&mut self, field: &Field) -> Result<Properties> {
        let mut properties = field.strings()?;
        for key in ["publicKeyPEMFile", "public_key_pem_file"] {
            if let Some(pem) = self.read_file(&field.get(key))? {
                properties.entry("publicKeyPEM".into()).or_insert(pem);
            }
        }
        Ok(properties)
    }

    fn consumer_for(&mut self, field: &Field) -> Result<&mut Consumer> {
        let mut identity = field.strings()?;
        identity.entry("hostname".into()).and_modify(|hostname| hostname.make_ascii_lowercase());
        let index = match self.consumers.iter().position(|consumer| consumer.identity == identity) {
            Some(index) => index,
            None => {
                let compile = |path: &String| {
                    glob(path.trim_matches('/'), "[^/]").ok_or_else(|| field.get("path").invalid("a glob"))
                };
                let path = identity.get("path").map(compile).transpose()?;
                self.consumers.push(Consumer { identity, path, properties: Properties::new(), typed: None });
                self.consumers.len() - 1
            }
        };
        Ok(&mut self.consumers[index])
    }

    /// The most specific match; of equals, the one configured last.
    fn lookup(&self, request: &Identity) -> Option<&Properties> {
        let matching = self.consumers.iter().filter(|consumer| consumer.matches(request));
        let best = matching.max_by_key(|consumer| consumer.specificity(request))?;
        Some(best.typed.as_ref().unwrap_or(&best.properties))
    }

    /// The login for a host, where `kind` is the identity's type. It is empty if nothing matches.
    pub(crate) async fn login(&self, kind: &str, host: &Host, path: &str) -> Result<Login> {
        let request: Identity = [
            ("type", kind.to_owned()),
            ("hostname", host.name.clone()),
            ("scheme", host.scheme.clone()),
            ("port", host.port.map(|port| port.to_string()).unwrap_or_default()),
            ("path", path.to_owned()),
        ]
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(key, value)| (key.to_owned(), value))
        .collect();
        let Some(properties) = self.lookup(&request) else {
            return if kind == "OCIRegistry" { self.docker_login(host).await } else { Ok(Login::default()) };
        };
        let any = |keys: &[&str]| keys.iter().find_map(|key| properties.get(*key)).cloned().unwrap_or_default();
        Ok(Login {
            username: any(&["username"]),
            password: any(&["password"]),
            access_token: any(&["accessToken", "access_token"]),
            refresh_token: any(&["refreshToken", "refresh_token", "identityToken"]),
            certificate_authority: any(&["certificateAuthority"]),
        })
    }

    /// The key for a signature that the signing configuration demands.
    pub(crate) fn public_key(&self, signature: &str, padding: Padding) -> Result<Vec<u8>> {
        let algorithm = padding.algorithm();
        let request = [("type", "RSA/v1alpha1"), ("algorithm", algorithm), ("signature", signature)];
        self.lookup(&request.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
            .and_then(|properties| properties.get("publicKeyPEM").or(properties.get("public_key_pem")))
            .map(|pem| pem.clone().into_bytes())
            .ok_or_else(|| {
                error!(
                    Signature,
                    "no publicKeyPEM is configured for the consumer \
                     {{type: RSA/v1alpha1, algorithm: {algorithm}, signature: {signature}}}"
                )
            })
    }
}
