//! The Secrets and ConfigMaps that owners refer to, read under the operator's identity.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde_json::Value;
use tidewright_cluster::{ApiError, Client, Resource};

use super::{Name, Referenced, Waker};

/// The content of a Secret or ConfigMap. It has no `Debug`, so that it cannot end up in a log.
#[derive(Default, PartialEq, Eq)]
pub struct Data {
    pub entries: BTreeMap<String, Vec<u8>>,
}

pub struct Secrets {
    secrets: Referenced<Data>,
    config_maps: Referenced<Data>,
    expected: Vec<(Name, Arc<Data>)>,
}

impl Secrets {
    /// Makes no request until the first read.
    pub fn new(client: &Client, namespace: Option<&str>) -> Self {
        let of_secret = |mut secret: Value| Data { entries: decoded(secret["data"].take()).collect() };
        let of_config_map = |mut config_map: Value| {
            let text: BTreeMap<String, String> = serde_json::from_value(config_map["data"].take()).unwrap_or_default();
            let text = text.into_iter().map(|(key, text)| (key, text.into_bytes()));
            Data { entries: decoded(config_map["binaryData"].take()).chain(text).collect() }
        };
        Self {
            secrets: Referenced::new(client, Resource::of::<Secret>(), namespace, of_secret),
            config_maps: Referenced::new(client, Resource::of::<ConfigMap>(), namespace, of_config_map),
            expected: Vec::new(),
        }
    }

    /// Answers as if these Secrets existed.
    pub fn expecting(self, secrets: &[Value]) -> Self {
        let read = |secret: &Value| {
            let [namespace, name] =
                ["namespace", "name"].map(|field| secret["metadata"][field].as_str().unwrap_or_default());
            (Name::new(namespace, name), Arc::new(Data { entries: decoded(secret["data"].clone()).collect() }))
        };
        Self { expected: secrets.iter().map(read).collect(), ..self }
    }

    /// See [`Referenced::get`].
    pub async fn secret(&self, name: &Name, reader: Option<&Waker>) -> Result<Option<Arc<Data>>, ApiError> {
        match self.expected.iter().find(|(expected, _)| expected == name) {
            Some((_, data)) => Ok(Some(data.clone())),
            None => self.secrets.get(name, reader).await,
        }
    }

    /// See [`Referenced::get`].
    pub async fn config_map(&self, name: &Name, reader: Option<&Waker>) -> Result<Option<Arc<Data>>, ApiError> {
        self.config_maps.get(name, reader).await
    }
}

fn decoded(data: Value) -> impl Iterator<Item = (String, Vec<u8>)> {
    let data: BTreeMap<String, ByteString> = serde_json::from_value(data).unwrap_or_default();
    data.into_iter().map(|(key, bytes)| (key, bytes.0))
}
