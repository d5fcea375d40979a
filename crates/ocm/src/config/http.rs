//! Transport settings, for all hosts and for each.

use std::time::Duration;

use tidewright_notation::duration;

use super::{Config, Field};
use crate::error::Result;
use crate::oci::reference::Host;

const MAX_RETRIES: i64 = 10;

/// What is unset falls back to the next less specific place.
#[derive(Clone, Default)]
pub(crate) struct HttpSettings {
    pub plain_http: Option<bool>,
    pub insecure_skip_verify: Option<bool>,
    pub root_cas: Option<String>,
    pub timeout: Option<Duration>,
    pub retries: Option<u32>,
}

impl HttpSettings {
    fn or(self, fallback: Self) -> Self {
        Self {
            plain_http: self.plain_http.or(fallback.plain_http),
            insecure_skip_verify: self.insecure_skip_verify.or(fallback.insecure_skip_verify),
            root_cas: self.root_cas.or(fallback.root_cas),
            timeout: self.timeout.or(fallback.timeout),
            retries: self.retries.or(fallback.retries),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct HttpConfig {
    all: HttpSettings,
    hosts: std::collections::BTreeMap<String, HttpSettings>,
}

impl Config {
    pub(super) fn read_http(&mut self, entry: &Field) -> Result<()> {
        self.http.all = self.read_http_settings(entry)?.or(self.http.all.clone());
        for (host, field) in entry.get("hosts").members()? {
            let settings = self.read_http_settings(&field)?;
            let known = self.http.hosts.entry(host.to_ascii_lowercase()).or_default();
            *known = settings.or(known.clone());
        }
        Ok(())
    }

    fn read_http_settings(&mut self, field: &Field) -> Result<HttpSettings> {
        let timeout = match field.get("timeout").text()? {
            "" => None,
            text => Some(duration::parse(text).map_err(|_| field.get("timeout").invalid("a duration such as 30s"))?),
        };
        Ok(HttpSettings {
            plain_http: field.get("plainHTTP").flag()?,
            insecure_skip_verify: field.get("insecureSkipVerify").flag()?,
            root_cas: match field.get("rootCAsPEM").text()? {
                "" => self.read_file(&field.get("rootCAsPEMFile"))?,
                pem => Some(pem.into()),
            },
            timeout: timeout.filter(|timeout| !timeout.is_zero()).map(|it| it.min(Duration::from_secs(3600))),
            retries: field.get("retry").get("maxRetries").integer()?.map(|count| count.clamp(0, MAX_RETRIES) as u32),
        })
    }

    pub(crate) fn http_settings(&self, host: &Host) -> HttpSettings {
        let of = |key: &str| self.http.hosts.get(key).cloned().unwrap_or_default();
        of(&host.authority()).or(of(&host.name)).or(self.http.all.clone())
    }
}
