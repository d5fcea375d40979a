//! Reads and merges kubeconfigs. No error quotes one, since most hold credentials.

use std::path::{Path, PathBuf};

use kube::config::{AuthInfo, Cluster};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tidewright_fetch::proxy;
use url::Url;

use super::login::data_or_file;

const PARTS: [&str; 3] = ["cluster", "user", "context"];

#[derive(Default)]
pub struct Kubeconfig {
    pub current_context: Option<String>,
    /// Each with its part and name. Of namesakes from several files, the first counts.
    entries: Vec<(&'static str, String, Map<String, Value>)>,
}

/// One context, with what it names.
pub struct Choice {
    pub server: Url,
    /// From the kubeconfig, not from the environment.
    pub proxy: Option<Url>,
    pub namespace: String,
    cluster: Cluster,
    user: AuthInfo,
}

impl Kubeconfig {
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let document =
            tidewright_yaml::value(text).map_err(|error| format!("the kubeconfig is not YAML at {error}"))?;
        if !document.is_object() && !document.is_null() {
            return Err("the kubeconfig is not a map".to_owned());
        }
        let mut entries = Vec::new();
        for part in PARTS {
            let list = &document[format!("{part}s")];
            if !list.is_array() && !list.is_null() {
                return Err(format!("the kubeconfig's `{part}s` is not a list"));
            }
            for entry in list.as_array().into_iter().flatten() {
                let (name, mut fields) = match (text_of(&entry["name"]), &entry[part]) {
                    (Some(name), Value::Object(fields)) => (name, fields.clone()),
                    (Some(name), Value::Null) if entry.is_object() => (name, Map::new()),
                    _ => {
                        return Err(format!(
                            "each of the kubeconfig's `{part}s` needs a `name`, and a map as `{part}`"
                        ));
                    }
                };
                // Go does not tell an empty field from an absent one, and some tools write them all.
                fields.retain(|_, value| !value.is_null() && value != "");
                entries.push((part, name, fields));
            }
        }
        Ok(Self { current_context: text_of(&document["current-context"]).filter(|name| !name.is_empty()), entries })
    }

    /// The named file, or else those in `KUBECONFIG` that exist, or else `~/.kube/config`. `None` if there is none.
    pub fn find(named: Option<&Path>) -> Result<Option<Self>, String> {
        let mut paths: Vec<PathBuf> = match (named, std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty())) {
            (Some(path), _) => vec![path.to_owned()],
            (None, Some(list)) => std::env::split_paths(&list).collect(),
            (None, None) => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
        };
        paths.retain(|path| named.is_some() || path.exists());
        let mut merged = Self::default();
        for path in &paths {
            let next = Self::read(path).map_err(|cause| format!("cannot use {}: {cause}", path.display()))?;
            merged.current_context = merged.current_context.or(next.current_context);
            merged.entries.extend(next.entries);
        }
        Ok((!paths.is_empty()).then_some(merged))
    }

    /// The paths in a file are relative to it.
    fn read(path: &Path) -> Result<Self, String> {
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
        let mut kubeconfig = Self::parse(&std::fs::read(&path).map_err(|error| error.to_string())?)?;
        for (name, value) in kubeconfig.entries.iter_mut().flat_map(|(.., fields)| fields) {
            let file = match name.as_str() {
                "certificate-authority" | "client-certificate" | "client-key" | "tokenFile" => Some(value),
                "exec" => value.get_mut("command").filter(|it| it.as_str().is_some_and(|it| it.contains('/'))),
                _ => None,
            };
            if let Some(Value::String(file)) = file {
                *file = path.with_file_name("").join(&*file).to_string_lossy().into();
            }
        }
        Ok(kubeconfig)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether any `user` or any `cluster` has this field.
    pub fn sets(&self, part: &str, field: &str) -> bool {
        self.entries.iter().any(|(its_part, _, fields)| *its_part == part && fields.contains_key(field))
    }

    fn entry(&self, part: &str, name: &str) -> Option<&Map<String, Value>> {
        self.entries.iter().find(|entry| entry.0 == part && entry.1 == name).map(|(.., fields)| fields)
    }

    fn context(&self, wanted: Option<&str>) -> Result<impl Fn(&str) -> Option<String>, String> {
        let context = wanted.or(self.current_context.as_deref()).and_then(|name| self.entry("context", name));
        let context = context.ok_or_else(|| match wanted {
            Some(name) => format!("the kubeconfig has no context {name:?}"),
            None => "the kubeconfig's `current-context` is missing or names no context".to_owned(),
        })?;
        Ok(|field: &str| text_of(context.get(field)?))
    }

    /// Needs nothing but the context.
    pub fn namespace(&self, context: Option<&str>) -> Option<String> {
        self.context(context).ok()?("namespace")
    }

    pub fn choose(&self, context: Option<&str>) -> Result<Choice, String> {
        let field = self.context(context)?;
        let named = |part: &str| self.entry(part, &field(part)?);
        let cluster: Cluster = typed("cluster", named("cluster").ok_or("the kubeconfig's context names no cluster")?)?;
        let mut user: AuthInfo = named("user").map(|user| typed("user", user)).transpose()?.unwrap_or_default();
        let mut server = cluster.server.as_deref().ok_or("the kubeconfig's cluster has no `server`")?.trim().to_owned();
        if !server.contains("://") {
            // kubectl takes it for plain HTTP, sends no credentials, and fails if the server speaks TLS.
            if cluster.certificate_authority.is_some() || cluster.certificate_authority_data.is_some() {
                return Err("the kubeconfig's `server` has no scheme; put https:// before it".to_owned());
            }
            (server, user) = (format!("http://{server}"), AuthInfo::default());
        }
        let server = Url::parse(&server).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let server =
            server.ok_or("the kubeconfig's `server` is not an address that starts with https:// or http://")?;
        let proxy = cluster.proxy_url.as_deref().map(proxy::parse).transpose();
        let proxy = proxy.map_err(|cause| format!("the kubeconfig's `proxy-url`: {cause}"))?;
        Ok(Choice { server, proxy, namespace: field("namespace").unwrap_or_else(|| "default".into()), cluster, user })
    }
}

impl Choice {
    /// Reads the certificate authority, and takes a proxy from the environment unless the kubeconfig names one.
    pub fn into_config(self) -> Result<kube::Config, String> {
        let Self { server, proxy, namespace, cluster, mut user } = self;
        let uri =
            |url: &Url| url.as_str().parse().map_err(|_| "the kubeconfig has an address that HTTP does not allow");
        let mut config = kube::Config::new(uri(&server)?);
        let proxy = proxy.map_or_else(|| proxy::for_server(&server), |own| Ok(Some(own)));
        config.proxy_url = proxy.map_err(|cause| cause.to_string())?.as_ref().map(uri).transpose()?;
        let (data, file) = (cluster.certificate_authority_data.as_deref(), cluster.certificate_authority.as_deref());
        if let Some(pem) = data_or_file("certificate-authority", data, file)? {
            let found = tidewright_fetch::tls::certificates(&pem, "the kubeconfig's certificate authority");
            config.root_cert = Some(found.map_err(|cause| cause.to_string())?.iter().map(|it| it.to_vec()).collect());
        }
        if let Some(exec) = user.exec.as_mut().filter(|exec| exec.provide_cluster_info) {
            exec.cluster = (&cluster).try_into().ok();
        }
        config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
        (config.tls_server_name, config.auth_info, config.default_namespace) =
            (cluster.tls_server_name, user, namespace);
        Ok(config)
    }
}

/// A name such as `2024` is rarely quoted.
fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Null => Some(String::new()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(_) | Value::Array(_) | Value::Object(_) => None,
    }
}

/// The library's message would quote the value.
fn typed<T: DeserializeOwned>(part: &str, fields: &Map<String, Value>) -> Result<T, String> {
    serde_json::from_value(fields.clone().into()).map_err(|_| {
        let is_wrong = |(name, value): &(&String, &Value)| serde_json::from_value::<T>(json!({*name: value})).is_err();
        let name = fields.iter().find(is_wrong).map_or("", |(name, _)| name);
        format!("the kubeconfig's {part} has a field of the wrong type: `{name}`")
    })
}
