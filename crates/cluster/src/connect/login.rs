//! What is presented to an API server, and what is trusted of it, at one moment.

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::ExposeSecret;
use tidewright_fetch::tls;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Login {
    /// The value of the header.
    pub authorization: Option<String>,
    /// A certificate and its key, in PEM.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    /// In DER. Without any, the system's count.
    pub authorities: Vec<Vec<u8>>,
}

impl Login {
    /// All but what a plugin gives.
    pub fn read(config: &kube::Config) -> Result<Self, String> {
        let user = &config.auth_info;
        let of_file = user.token_file.as_deref().map(|file| read("tokenFile", file));
        let inline = user.token.as_ref().map(|token| token.expose_secret().to_owned());
        let of_provider = user.auth_provider.as_ref().map(|provider| {
            provider.config.get("id-token").filter(|_| provider.name == "oidc").cloned().ok_or_else(|| {
                "the kubeconfig's `auth-provider` is not oidc with an id-token; use the provider's exec plugin"
                    .to_owned()
            })
        });
        let token = match of_file {
            Some(Ok(bytes)) => Some(tidewright_yaml::decode(&bytes).unwrap_or_default().into_owned()),
            Some(Err(cause)) if inline.is_none() => return Err(cause),
            _ => inline.map(Ok).or(of_provider).transpose()?,
        };
        let basic = user.username.as_ref().map(|name| {
            let password = user.password.as_ref().map_or("", ExposeSecret::expose_secret);
            format!("Basic {}", BASE64_STANDARD.encode(format!("{name}:{password}")))
        });
        let (data, file) = (user.client_certificate_data.as_deref(), user.client_certificate.as_deref());
        let certificate = data_or_file("client-certificate", data, file)?;
        let data = user.client_key_data.as_ref().map(ExposeSecret::expose_secret);
        let key = data_or_file("client-key", data, user.client_key.as_deref())?;
        if certificate.is_some() && key.is_none() {
            return Err("the kubeconfig's user has a client certificate, and no `client-key` for it".to_owned());
        }
        let authorities = match &config.root_cert_file {
            Some(file) => {
                let found = tls::certificates(&read("the authority", &file.to_string_lossy())?, "the authority");
                found.map_err(|cause| cause.to_string())?.iter().map(|it| it.to_vec()).collect()
            }
            None => config.root_cert.clone().unwrap_or_default(),
        };
        Ok(Self { authorization: token.as_deref().map(bearer).or(basic), identity: certificate.zip(key), authorities })
    }
}

pub(super) fn bearer(token: &str) -> String {
    format!("Bearer {}", token.trim())
}

fn read(field: &str, file: &str) -> Result<Vec<u8>, String> {
    std::fs::read(file).map_err(|error| format!("cannot read {field} {file}: {error}"))
}

pub(super) fn data_or_file(field: &str, data: Option<&str>, file: Option<&str>) -> Result<Option<Vec<u8>>, String> {
    let decode = |data: &str| {
        let bytes = BASE64_STANDARD.decode(data.split_whitespace().collect::<String>());
        bytes.map_err(|_| format!("the kubeconfig's `{field}-data` is not base64"))
    };
    data.map(decode).or_else(|| file.map(|file| read(field, file))).transpose()
}
