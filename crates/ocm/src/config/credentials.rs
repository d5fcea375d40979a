//! Which credentials go to which host.

use std::collections::BTreeMap;

use tidewright_fetch::secret_document::Field;
use tidewright_fetch::{DockerLogins, Host, Login, Result, error};
use tidewright_notation::glob::{self, Dialect};

use super::trust::Trust;
use crate::descriptor::Identity;
use crate::signature::Padding;

type Properties = BTreeMap<String, String>;

#[derive(Clone)]
struct Consumer {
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

#[derive(Clone, Default)]
pub(crate) struct Credentials {
    consumers: Vec<Consumer>,
    /// Consulted when no consumer matches.
    docker: DockerLogins,
}

impl Credentials {
    pub(super) fn read(&mut self, entry: &Field, trust: &mut Trust) -> Result<()> {
        for consumer in entry.get("consumers").items()? {
            let mut identities = consumer.get("identities").items()?;
            identities.extend(Some(consumer.get("identity")).filter(|identity| !identity.value.is_null()));
            for credential in consumer.get("credentials").items()? {
                let typed = match credential.type_name()? {
                    "OCICredentials" | "RSACredentials" | "HelmHTTPCredentials" => true,
                    "Credentials" | "DirectCredentials" => false,
                    _ => {
                        trust.warnings.push(format!("{} is ignored: its type is not supported", credential.path));
                        continue;
                    }
                };
                let properties =
                    Self::properties(&if typed { credential } else { credential.get("properties") }, trust)?;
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
                let inline = repository.get("dockerConfig");
                let content = match inline.value {
                    serde_json::Value::Object(_) => Some(inline.value.to_string()),
                    _ if inline.text()?.is_empty() => trust.read_file(&repository.get("dockerConfigFile"))?,
                    _ => Some(inline.text()?.to_owned()),
                };
                let read = content.map_or(Ok(()), |it| self.read_docker(it.as_bytes(), trust));
                read.map_err(|cause| cause.within(&repository.path))?;
            }
        }
        Ok(())
    }

    pub(super) fn read_docker(&mut self, content: &[u8], trust: &mut Trust) -> Result<()> {
        self.docker.read(content, trust.is_granted).map(|warning| trust.warnings.extend(warning))
    }

    fn properties(field: &Field, trust: &mut Trust) -> Result<Properties> {
        let mut properties = field.strings()?;
        for key in ["publicKeyPEMFile", "public_key_pem_file"] {
            if let Some(pem) = trust.read_file(&field.get(key))? {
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
                    glob::compile(path.trim_matches('/'), Dialect::OcmPath)
                        .ok_or_else(|| field.get("path").invalid("a glob"))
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
            return if kind == "OCIRegistry" { self.docker.login(host).await } else { Ok(Login::default()) };
        };
        let any = |keys: &[&str]| keys.iter().find_map(|key| properties.get(*key)).cloned().unwrap_or_default();
        Ok(Login {
            client_certificate: String::new(),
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
