//! Helm's `.prov` files.

use serde_json::Value;
use tidewright_fetch::digest::Digest;
use tidewright_fetch::{Result, bail, error};

use super::pgp;
use super::trust::Trust;
use crate::tool::Runner;

/// Returns the name and the version that the signer gave the archive with this digest.
pub async fn verify_provenance(
    runner: Runner,
    trust: &Trust,
    provenance: &[u8],
    archive: &Digest,
) -> Result<(String, String)> {
    let text = pgp::verify(runner, &trust.pgp_ring, provenance, None).await?;
    let text = String::from_utf8_lossy(&text).replace("\r\n", "\n");
    let read = |part: &str| tidewright_yaml::value(part.as_bytes()).ok();
    let parts = text.split_once("\n...\n").and_then(|(chart, sums)| read(chart).zip(read(sums)));
    let (chart, sums) = parts.ok_or_else(|| error!(Signature, "what its provenance file signs is no chart"))?;
    if !sums["files"].as_object().is_some_and(|files| files.values().any(|sum| *sum == archive.to_string())) {
        bail!(Signature, "its provenance file signs another archive than {archive}");
    }
    let field = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    Ok((field(&chart["name"]), field(&chart["version"])))
}
