//! Transport settings, for all hosts and for each.

use std::time::Duration;

use tidewright_fetch::secret_document::Field;
use tidewright_fetch::{Host, HttpSettings, Result};
use tidewright_notation::duration;

use super::trust::Trust;

const MAX_RETRIES: i64 = 10;

#[derive(Clone, Default)]
pub(crate) struct HttpConfig {
    all: HttpSettings,
    hosts: std::collections::BTreeMap<String, HttpSettings>,
}

impl HttpConfig {
    pub(super) fn read(&mut self, entry: &Field, trust: &mut Trust) -> Result<()> {
        self.all = Self::read_settings(entry, trust)?.or(self.all.clone());
        for (host, field) in entry.get("hosts").members()? {
            let settings = Self::read_settings(&field, trust)?;
            let known = self.hosts.entry(host.to_ascii_lowercase()).or_default();
            *known = settings.or(known.clone());
        }
        Ok(())
    }

    fn read_settings(field: &Field, trust: &mut Trust) -> Result<HttpSettings> {
        let timeout = match field.get("timeout").text()? {
            "" => None,
            text => Some(duration::parse(text).map_err(|_| field.get("timeout").invalid("a duration such as 30s"))?),
        };
        Ok(HttpSettings {
            plain_http: field.get("plainHTTP").flag()?,
            insecure_skip_verify: field.get("insecureSkipVerify").flag()?,
            root_cas: match field.get("rootCAsPEM").text()? {
                "" => trust.read_file(&field.get("rootCAsPEMFile"))?,
                pem => Some(pem.into()),
            },
            timeout: timeout.filter(|timeout| !timeout.is_zero()).map(|it| it.min(Duration::from_secs(3600))),
            retries: field.get("retry").get("maxRetries").integer()?.map(|count| count.clamp(0, MAX_RETRIES) as u32),
        })
    }

    pub(crate) fn settings(&self, host: &Host) -> HttpSettings {
        let of = |key: &str| self.hosts.get(key).cloned().unwrap_or_default();
        of(&host.authority()).or(of(&host.name)).or(self.all.clone())
    }
}
