//! Helm's records of a release: one Secret for each revision.

use std::io::{Read, Write};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use serde_json::{Value, json};
use tidewright_cluster::{ApiError, Cluster, View};
use tidewright_engine::Manifest;
use tidewright_render::{Rendered, as_rendered, parse_manifests};

use super::objects::{self, base64, decoded, items, text};
use crate::revision::HelmInputs;

const TYPE: &str = "helm.sh/release.v1";
/// Starts each document of a manifest.
const SOURCE: &str = "---\n# Source: ";
const LARGEST_RECORD: u64 = 128 << 20;
/// On the copy of a record: the release's name.
const COPY_OF: &str = "tidewright.dev/saved-helm-release";
const OWN_LABELS: &str = "tidewright.dev/saved-labels";

/// Where Helm keeps a release, which need not be where its objects are.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Storage {
    pub namespace: String,
    pub name: String,
}

pub struct Record {
    pub number: i64,
    /// As Helm has written it.
    pub content: Value,
}

fn number_of(secret: &Value) -> i64 {
    text(&secret["metadata"]["name"]).rsplit(".v").next().and_then(|it| it.parse().ok()).unwrap_or_default()
}

impl std::fmt::Display for Storage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Helm release {}/{}", self.namespace, self.name)
    }
}

impl Storage {
    /// Of a HelmRelease of Flux.
    pub fn of_helm_release(object: &Value) -> Result<Self> {
        let status = &object["status"];
        let name = status["history"][0]["name"].as_str().context("Flux has not installed it yet")?;
        let namespace = status["storageNamespace"].as_str().unwrap_or(text(&object["metadata"]["namespace"]));
        Ok(Self { namespace: namespace.to_owned(), name: name.to_owned() })
    }

    pub async fn all(cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<Self>, ApiError> {
        let of = |secret: &Value| {
            let metadata = &secret["metadata"];
            Self { namespace: text(&metadata["namespace"]).into(), name: text(&metadata["labels"]["name"]).into() }
        };
        let all = objects::secrets(cluster, namespace, "owner=helm", View::Metadata).await?;
        Ok(all.iter().map(of).collect::<std::collections::BTreeSet<_>>().into_iter().collect())
    }

    async fn list(&self, cluster: &Cluster, selector: &str) -> Result<Vec<Value>, ApiError> {
        let mut secrets =
            objects::secrets(cluster, Some(&self.namespace), &format!("{selector}={}", self.name), View::Whole).await?;
        secrets.sort_by_key(number_of);
        Ok(secrets)
    }

    /// Oldest first.
    pub async fn secrets(&self, cluster: &Cluster) -> Result<Vec<Value>, ApiError> {
        self.list(cluster, "owner=helm,name").await
    }

    /// The newest `most`, and the last that was deployed. Fails unless the release exists and Helm is done with it.
    pub fn records(&self, secrets: &[Value], most: usize) -> Result<Vec<Record>> {
        let deployed = secrets.iter().rposition(|secret| secret["metadata"]["labels"]["status"] == "deployed");
        let wanted = secrets.iter().enumerate().filter(|(at, _)| at + most >= secrets.len() || Some(*at) == deployed);
        let records =
            wanted.map(|(_, secret)| Record::read(secret).with_context(|| objects::key_of(secret).to_string()));
        let records = records.collect::<Result<Vec<_>>>()?;
        match records.last().map(Record::status) {
            None => bail!("there is no {self}; only records in Secrets are read, and not those of another HELM_DRIVER"),
            Some("deployed" | "failed" | "superseded") => Ok(records),
            Some("uninstalled") => bail!("{self} has been uninstalled"),
            Some(status) => {
                bail!("{self} is {status}; let Helm finish, or if it was killed, run `helm rollback` first")
            }
        }
    }

    /// Copies each record, so that [`Self::restore`] can bring it back.
    pub async fn save(&self, cluster: &Cluster, secrets: &[Value]) -> Result<()> {
        self.forget(cluster).await?;
        for secret in secrets {
            let name = format!("tidewright.saved.helm.{}.v{}", self.name, number_of(secret));
            let mut copy = objects::secret(&self.namespace, &name, secret["data"].clone());
            copy["type"] = json!("tidewright.dev/saved");
            copy["metadata"]["labels"] = json!({COPY_OF: self.name});
            copy["metadata"]["annotations"] = json!({OWN_LABELS: secret["metadata"]["labels"].to_string()});
            objects::apply(cluster, &copy, false).await?;
        }
        Ok(())
    }

    /// Deletes the records that have been saved, the newest last: until then Helm sees the release as it is.
    pub async fn disarm(&self, cluster: &Cluster) -> Result<()> {
        let (copies, secrets) = (self.list(cluster, COPY_OF).await?, self.secrets(cluster).await?);
        if let Some(new) = secrets.iter().find(|secret| !copies.iter().any(|copy| copy["data"] == secret["data"])) {
            bail!(
                "Helm has written revision {} since the import began; go back with `export` or `--undo`, and start again",
                number_of(new)
            );
        }
        for secret in &secrets {
            objects::delete(cluster, secret).await?;
        }
        Ok(())
    }

    /// Brings back the saved records, and with `newest` only those that it follows. One that Helm has again stays.
    pub async fn restore(&self, cluster: &Cluster, newest: Option<Record>) -> Result<()> {
        let present: Vec<_> = self.secrets(cluster).await?.iter().map(number_of).collect();
        let mut records = Vec::new();
        for copy in self.list(cluster, COPY_OF).await? {
            let labels = serde_json::from_str(text(&copy["metadata"]["annotations"][OWN_LABELS])).unwrap_or_default();
            let (mut record, is_followed) = (Record::read(&copy)?, newest.is_some());
            if is_followed && record.status() == "deployed" {
                record.content["info"]["status"] = json!("superseded");
            }
            if newest.as_ref().is_none_or(|newest| record.number < newest.number) {
                records.push((record, labels));
            }
        }
        // The newest first, so that Helm never takes an older one for the current.
        for (record, labels) in records.into_iter().chain(newest.map(|record| (record, json!({})))).rev() {
            if !present.contains(&record.number) {
                objects::apply(cluster, &self.secret_of(&record, labels)?, false).await?;
            }
        }
        Ok(())
    }

    /// The number of the newest saved record.
    pub async fn saved(&self, cluster: &Cluster) -> Result<Option<i64>> {
        Ok(self.list(cluster, COPY_OF).await?.last().map(number_of))
    }

    pub async fn forget(&self, cluster: &Cluster) -> Result<()> {
        for copy in self.list(cluster, COPY_OF).await? {
            objects::delete(cluster, &copy).await?;
        }
        Ok(())
    }

    fn secret_of(&self, record: &Record, mut labels: Value) -> Result<Value> {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), Compression::best());
        packed.write_all(record.content.to_string().as_bytes())?;
        let name = format!("sh.helm.release.v1.{}.v{}", self.name, record.number);
        let mut secret = objects::secret(&self.namespace, &name, json!({"release": base64(base64(packed.finish()?))}));
        for (key, value) in [
            ("owner", "helm"),
            ("name", &self.name),
            ("status", record.status()),
            ("version", &record.number.to_string()),
        ] {
            labels[key] = json!(value);
        }
        (secret["type"], secret["metadata"]["labels"]) = (json!(TYPE), labels);
        Ok(secret)
    }
}

impl Record {
    /// No error quotes the content, which holds secrets.
    fn read(secret: &Value) -> Result<Self> {
        let is_known = secret["type"] == TYPE || secret["metadata"]["labels"][COPY_OF].is_string();
        ensure!(is_known, "it has the type {}, and only {TYPE} is read", secret["type"]);
        let damaged = || anyhow!("it holds no record of Helm");
        let mut content = BASE64_STANDARD.decode(decoded(&secret["data"]["release"])).map_err(|_| damaged())?;
        if content.starts_with(&[0x1F, 0x8B]) {
            let packed = std::mem::take(&mut content);
            flate2::read::GzDecoder::new(&packed[..])
                .take(LARGEST_RECORD + 1)
                .read_to_end(&mut content)
                .map_err(|_| damaged())?;
        }
        ensure!(
            content.len() as u64 <= LARGEST_RECORD,
            "it is larger than the limit of {} MiB once unpacked",
            LARGEST_RECORD >> 20
        );
        let content: Value = serde_json::from_slice(&content).map_err(|_| damaged())?;
        let number = content["version"]
            .as_i64()
            .filter(|number| (1..=u32::MAX.into()).contains(number) && content["info"].is_object());
        Ok(Self { number: number.ok_or_else(damaged)?, content })
    }

    pub fn status(&self) -> &str {
        text(&self.content["info"]["status"])
    }

    pub fn chart(&self) -> (&str, &str) {
        let metadata = &self.content["chart"]["metadata"];
        (text(&metadata["name"]), text(&metadata["version"]))
    }

    pub fn values(&self) -> Value {
        Value::Object(self.content["config"].as_object().cloned().unwrap_or_default())
    }

    pub fn inputs(&self) -> HelmInputs {
        let templates = items(&self.content["chart"]["templates"]);
        HelmInputs::new(self.values(), templates.map(|it| (text(&it["name"]).to_owned(), decoded(&it["data"]))))
    }

    pub fn rendered(&self) -> Result<Rendered> {
        let (chart, version) = self.chart();
        let manifest = text(&self.content["manifest"]);
        let starts = manifest.match_indices(SOURCE).map(|(at, _)| at).filter(|at| manifest[..*at].ends_with('\n'));
        let bounds: Vec<_> = [0].into_iter().chain(starts).chain([manifest.len()]).collect();
        let parts = bounds.windows(2).map(|pair| &manifest[pair[0]..pair[1]]);
        let parts =
            parts.map(|part| (part.strip_prefix(SOURCE).and_then(|it| it.lines().next()).unwrap_or_default(), part));
        let hooks = items(&self.content["hooks"]).map(|hook| (text(&hook["path"]), text(&hook["manifest"])));
        let mut manifests = Vec::new();
        for (path, part) in parts.chain(hooks) {
            let origin =
                if path.contains("/templates/") { path.to_owned() } else { format!("{chart}/templates/manifest.yaml") };
            let parsed = parse_manifests(path, part.as_bytes());
            let parsed = parsed.map_err(|_| anyhow!("{origin} of Helm's revision {} cannot be read", self.number))?;
            manifests.extend(parsed.into_iter().map(|it| Manifest { origin: origin.clone(), ..it }));
        }
        let notes = self.content["info"]["notes"].as_str().filter(|notes| !notes.trim().is_empty()).map(str::to_owned);
        Ok(Rendered { chart: format!("{chart}-{version}"), notes, ..as_rendered(manifests, self.number) })
    }
}
