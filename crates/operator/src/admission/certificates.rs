//! Issues and rotates the webhook's certificate, and keeps the `caBundle` in step.
//!
//! Every replica does this, and conflicts on one Secret decide whose certificate counts. A new one is trusted first and
//! served later, and the one before stays trusted, so that no review fails on the way.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::Secret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tidewright_cluster::follow::{Event, Feed};
use tidewright_cluster::{ApiError, Client, Resource, View, encode};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use crate::server::Identity;
use crate::{Webhook, metrics};

const KEY: &str = "certificates.json";
const BACKDATED_BY: Duration = Duration::from_secs(3600);
/// Time for every API server to learn of a new `caBundle`.
const LONGEST_SETTLING: Duration = Duration::from_secs(60);
const AFTER_A_FAILURE: Duration = Duration::from_secs(5);
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);

/// A certificate that is its own authority. It has no `Debug`, because of the key.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Issued {
    hosts: BTreeSet<String>,
    renew_at: Timestamp,
    expires_at: Timestamp,
    certificate: String,
    key: String,
}

impl Issued {
    fn new(hosts: &BTreeSet<String>, lifetime: Duration) -> Result<Self> {
        let (now, key) = (Timestamp::now(), rcgen::KeyPair::generate()?);
        let (renew_at, expires_at) = (now.checked_add(lifetime / 2)?, now.checked_add(lifetime)?);
        let date = |time: Timestamp| rcgen::date_time_ymd(1970, 1, 1) + time.as_duration().unsigned_abs();
        let mut params = rcgen::CertificateParams::new(Vec::from_iter(hosts.iter().cloned()))?;
        params.distinguished_name.push(rcgen::DnType::CommonName, format!("tidewright {}", now.as_millisecond()));
        params.extended_key_usages = vec![rcgen::ExtendedKeyUsagePurpose::ServerAuth];
        (params.not_before, params.not_after) = (date(now) - BACKDATED_BY, date(expires_at));
        let certificate = params.self_signed(&key)?.pem();
        Ok(Self { hosts: hosts.clone(), renew_at, expires_at, certificate, key: key.serialize_pem() })
    }
}

pub struct Keeper {
    pub client: Client,
    pub namespace: String,
    pub settings: Webhook,
    pub identity: Identity,
}

impl Keeper {
    /// Never returns.
    pub async fn run(self) {
        let changed = Notify::new();
        let watch = |resource: Resource| {
            let query = format!("fieldSelector={}", encode(&format!("metadata.name={}", self.settings.configuration)));
            let collection = resource.collection(Some(&self.namespace));
            Feed { client: self.client.clone(), collection, query, view: View::Metadata }.follow(|event| {
                if matches!(event, Event::ListDone(_) | Event::Changed(_) | Event::Removed(_)) {
                    changed.notify_one();
                }
            })
        };
        let keep = async {
            let mut trusted_since = None;
            loop {
                let again_after = self.bring_up_to_date(&mut trusted_since).await.unwrap_or_else(|error| {
                    // The write that came first wakes us.
                    if !error.downcast_ref().is_some_and(ApiError::is_conflict) {
                        tracing::warn!("cannot keep the webhook's certificate: {error:#}");
                    }
                    AFTER_A_FAILURE
                });
                let _ = timeout(again_after.min(LONGEST_SLEEP), changed.notified()).await;
            }
        };
        tokio::select! {
            () = watch(Resource::of::<Secret>()) => {}
            () = watch(Resource::of::<ValidatingWebhookConfiguration>()) => {}
            () = keep => {}
        }
    }

    /// Returns when to look again. `trusted_since` is the newest certificate, and when we first saw it in the bundle.
    async fn bring_up_to_date(&self, trusted_since: &mut Option<(String, Instant)>) -> Result<Duration> {
        // Read before the Secret, so that a bundle made from an outdated Secret meets a conflict.
        let path = Resource::of::<ValidatingWebhookConfiguration>().path(None, &self.settings.configuration);
        let stored = self.client.get(&path, View::Whole).await?;
        let issued = self.certificates(&stored).await?;
        let bundle = BASE64_STANDARD.encode(issued.iter().map(|it| &*it.certificate).collect::<String>());
        let mut wanted = stored.clone();
        for webhook in wanted["webhooks"].as_array_mut().into_iter().flatten() {
            webhook["clientConfig"]["caBundle"] = json!(bundle);
        }
        if wanted != stored {
            self.client.put(&path, &wanted, View::Metadata).await?;
        }

        let newest = issued.first().context("there is no certificate")?;
        trusted_since.take_if(|(certificate, _)| *certificate != newest.certificate);
        let (_, since) = trusted_since.get_or_insert_with(|| (newest.certificate.clone(), Instant::now()));
        let settling = (self.settings.certificate_lifetime / 8).min(LONGEST_SETTLING).saturating_sub(since.elapsed());
        let will_do = |it: &&Issued| !settling.is_zero() && it.hosts == newest.hosts && until(it.expires_at) > settling;
        let (served, again_after) =
            issued.get(1).filter(will_do).map_or((newest, until(newest.renew_at)), |it| (it, settling));
        self.identity.set(&served.certificate, &served.key)?;
        metrics::set_certificate_expiry(served.expires_at);
        Ok(again_after)
    }

    /// The newest and the one before it, after issuing one if it is time.
    async fn certificates(&self, configuration: &Value) -> Result<Vec<Issued>> {
        let (secrets, name, hosts) = (Resource::of::<Secret>(), &self.settings.configuration, hosts(configuration));
        let path = secrets.path(Some(&self.namespace), name);
        let stored = self.client.find(&path, View::Whole).await?;
        let read =
            |secret: &Value| serde_json::from_slice(&BASE64_STANDARD.decode(secret["data"][KEY].as_str()?).ok()?).ok();
        let mut issued: Vec<Issued> = stored.as_ref().and_then(read).unwrap_or_default();
        issued.retain(|it| Identity::default().set(&it.certificate, &it.key).is_ok());
        if issued.first().is_some_and(|newest| newest.hosts == hosts && !until(newest.renew_at).is_zero()) {
            return Ok(issued);
        }
        issued.insert(0, Issued::new(&hosts, self.settings.certificate_lifetime)?);
        issued.truncate(2);
        let owner = json!({
            "apiVersion": configuration["apiVersion"],
            "kind": configuration["kind"],
            "name": name,
            "uid": configuration["metadata"]["uid"],
        });
        let new =
            || json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "ownerReferences": [owner]}});
        let mut secret = stored.clone().unwrap_or_else(new);
        secret["data"][KEY] = json!(BASE64_STANDARD.encode(serde_json::to_vec(&issued)?));
        match stored {
            Some(_) => self.client.put(&path, &secret, View::Metadata).await?,
            None => self.client.post(&secrets.collection(Some(&self.namespace)), &secret, View::Metadata).await?,
        };
        tracing::info!(expires = %issued[0].expires_at, "issued a certificate for the webhook");
        Ok(issued)
    }
}

fn until(time: Timestamp) -> Duration {
    Timestamp::now().duration_until(time).try_into().unwrap_or_default()
}

/// The names under which the API server calls us.
fn hosts(configuration: &Value) -> BTreeSet<String> {
    let host = |webhook: &Value| {
        let (url, service) = (&webhook["clientConfig"]["url"], &webhook["clientConfig"]["service"]);
        match url.as_str() {
            Some(url) => Some(url.parse::<http::Uri>().ok()?.host()?.trim_matches(['[', ']']).to_owned()),
            None => Some(format!("{}.{}.svc", service["name"].as_str()?, service["namespace"].as_str()?)),
        }
    };
    configuration["webhooks"].as_array().into_iter().flatten().filter_map(host).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_certificate_names_the_service_or_the_host_of_the_url() {
        let configuration = json!({"webhooks": [
            {"clientConfig": {"service": {"name": "hook", "namespace": "system"}}},
            {"clientConfig": {"url": "https://[::1]:9443/validate"}},
        ]});
        assert_eq!(Vec::from_iter(hosts(&configuration)), ["::1", "hook.system.svc"]);
    }
}
