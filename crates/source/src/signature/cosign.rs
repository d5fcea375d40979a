//! Signatures on a manifest in a registry: cosign's two layouts, and the provenance layer of a chart.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde_json::{Value, json};
use sigstore_verify::crypto::VerificationKey;
use sigstore_verify::types::{Artifact, Bundle, DerCertificate, Sha256Hash, SignatureBytes};
use tidewright_fetch::digest::Digest;
use tidewright_fetch::helm::CHART_LAYER;
use tidewright_fetch::oci::{Pointer, Store, check_size};
use tidewright_fetch::{Error, Result, bail, error};

use super::LARGEST_SIGNATURE;
use super::provenance::verify_provenance;
use super::trust::Trust;
use crate::access::Access;

const PROVENANCE_LAYER: &str = "application/vnd.cncf.helm.chart.provenance.v1.prov";
const BUNDLE_LAYER: &str = "application/vnd.dev.sigstore.bundle";
const LEGACY_LAYER: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const STATEMENT: &str = "application/vnd.in-toto+json";
/// An attestation has the same envelope, and does not say that the signer approves.
const SIGNS: &str = "https://sigstore.dev/cosign/sign/v1";
const MOST_SIGNATURES: usize = 100;

/// Passes if any one signature does.
pub async fn verify_manifest(access: &Access, trust: &Trust, store: &Store, digest: &Digest) -> Result<()> {
    let mut causes = Vec::new();
    let mut passes = |outcome: Result<()>| outcome.map_err(|cause: Error| causes.push(cause.to_string())).is_ok();
    if !trust.cosign.is_empty() || trust.keyless.is_some() {
        // Where the registry has no API for referrers, their list does not tell which are bundles.
        for referrer in store.referrers(digest).await?.iter().rev().take(MOST_SIGNATURES) {
            let layers = store.manifest(&referrer.digest).await.map(|manifest| manifest.layers);
            let bundle = layers.map(|all| all.into_iter().find(|layer| layer.media_type.starts_with(BUNDLE_LAYER)));
            if let Some(layer) = bundle.transpose()
                && passes(async { check_bundle(trust, &read(store, &layer?).await?, digest) }.await)
            {
                return Ok(());
            }
        }
        let legacy = store.find(&format!("{}.sig", digest.to_string().replace(':', "-"))).await?;
        let layers =
            legacy.iter().flat_map(|manifest| &manifest.layers).filter(|layer| layer.media_type == LEGACY_LAYER);
        for layer in layers.rev().take(MOST_SIGNATURES).collect::<Vec<_>>() {
            if passes(async { check_legacy(trust, layer, &read(store, layer).await?, digest) }.await) {
                return Ok(());
            }
        }
    }
    let layers = store.manifest(digest).await?.layers;
    let only = |kind: &str| match layers.iter().filter(|layer| layer.media_type == kind).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        _ => None,
    };
    // The provenance file signs one layer, so there may be no other that could be rendered.
    if let Some((chart, provenance)) = only(CHART_LAYER).zip(only(PROVENANCE_LAYER)).filter(|_| layers.len() == 2)
        && !trust.pgp_ring.is_empty()
        && passes(
            verify_provenance(access.runner, trust, &read(store, provenance).await?, &chart.digest).await.map(drop),
        )
    {
        return Ok(());
    }
    causes.dedup();
    causes.truncate(3);
    bail!(
        Signature,
        "{}",
        if causes.is_empty() { "it has no signature of the kind of the given keys".into() } else { causes.join("; ") }
    )
}

async fn read(store: &Store, layer: &Pointer) -> Result<Bytes> {
    check_size(layer.size, LARGEST_SIGNATURE)?;
    store.blob(layer).await
}

fn decoded(value: &Value) -> Vec<u8> {
    value.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok()).unwrap_or_default()
}

fn is_signed_by_a_key(trust: &Trust, data: &[u8], signature: Vec<u8>) -> bool {
    let signature = SignatureBytes::new(signature);
    trust
        .cosign
        .iter()
        .filter_map(|key| VerificationKey::from_spki(key).ok())
        .any(|key| key.verify(data, &signature).is_ok())
}

/// For a signature that no key has made.
fn check_keyless(trust: &Trust, artifact: Artifact, bundle: Option<String>) -> Result<()> {
    match (&trust.keyless, bundle) {
        (Some(keyless), Some(bundle)) => {
            let bundle = Bundle::from_json(&bundle)
                .map_err(|cause| error!(Signature, "a keyless signature is malformed: {cause}"))?;
            keyless.verify(artifact, &bundle)
        }
        (None, Some(_)) => bail!(Signature, "it has a keyless signature, and no issuer and subject are given"),
        (_, None) => bail!(Signature, "it has a signature by a key that is not among the given ones"),
    }
}

fn check_bundle(trust: &Trust, text: &[u8], digest: &Digest) -> Result<()> {
    let bundle: Value = serde_json::from_slice(text).unwrap_or_default();
    let envelope = &bundle["dsseEnvelope"];
    let payload = decoded(&envelope["payload"]);
    let statement: Value = serde_json::from_slice(&payload).unwrap_or_default();
    if envelope["payloadType"] != STATEMENT || statement["predicateType"] != SIGNS {
        bail!(Signature, "it has an attestation, which is no signature");
    } else if !statement["subject"]
        .as_array()
        .is_some_and(|all| all.iter().any(|it| it["digest"]["sha256"] == digest.hex()))
    {
        bail!(Signature, "it has a signature that is for another digest");
    }
    let signed = [format!("DSSEv1 {} {STATEMENT} {} ", STATEMENT.len(), payload.len()).as_bytes(), &payload].concat();
    if is_signed_by_a_key(trust, &signed, decoded(&envelope["signatures"][0]["sig"])) {
        return Ok(());
    }
    let hash = Sha256Hash::from_hex(digest.hex()).map_err(|cause| error!(Signature, "{cause}"))?;
    // Written anew, so that the library cannot read another statement than the one above.
    check_keyless(trust, hash.into(), bundle["verificationMaterial"]["publicKey"].is_null().then(|| bundle.to_string()))
}

fn check_legacy(trust: &Trust, layer: &Pointer, payload: &[u8], digest: &Digest) -> Result<()> {
    let claim: Value = serde_json::from_slice(payload).unwrap_or_default();
    let image = &claim["critical"]["image"];
    if *image.get("docker-manifest-digest").unwrap_or(&image["Docker-manifest-digest"]) != digest.to_string() {
        bail!(Signature, "it has a signature that is for another digest");
    }
    let notes = json!(layer.annotations);
    if is_signed_by_a_key(trust, payload, decoded(&notes["dev.cosignproject.cosign/signature"])) {
        return Ok(());
    }
    check_keyless(trust, payload.into(), as_bundle(&notes, payload))
}

/// A keyless signature of the old layout in the first format of a bundle, which needs no proof of inclusion.
fn as_bundle(notes: &Value, payload: &[u8]) -> Option<String> {
    let note = |name: &str| notes[format!("dev.sigstore.cosign/{name}")].as_str();
    let document = |name: &str| serde_json::from_str::<Value>(note(name)?).ok();
    let certificate = DerCertificate::from_pem(note("certificate")?).ok()?;
    let of_hex = |text: &str| BASE64_STANDARD.encode(hex::decode(text).unwrap_or_default());
    let entry = document("bundle").map(|logged| {
        let entry = &logged["Payload"];
        let body: Value = serde_json::from_slice(&decoded(&entry["body"])).unwrap_or_default();
        json!({
            "logIndex": entry["logIndex"].to_string(),
            "logId": {"keyId": of_hex(entry["logID"].as_str().unwrap_or_default())},
            "kindVersion": {"kind": body["kind"], "version": body["apiVersion"]},
            "integratedTime": entry["integratedTime"].to_string(),
            "inclusionPromise": {"signedEntryTimestamp": logged["SignedEntryTimestamp"]},
            "canonicalizedBody": entry["body"],
        })
    });
    let stamp = document("rfc3161timestamp").map(|stamp| json!({"signedTimestamp": stamp["SignedRFC3161Timestamp"]}));
    let bundle = json!({
        "mediaType": "application/vnd.dev.sigstore.bundle+json;version=0.1",
        "verificationMaterial": {
            "x509CertificateChain": {"certificates": [{"rawBytes": BASE64_STANDARD.encode(certificate.as_bytes())}]},
            "tlogEntries": Vec::from_iter(entry),
            "timestampVerificationData": {"rfc3161Timestamps": Vec::from_iter(stamp)},
        },
        "messageSignature": {
            "messageDigest": {"algorithm": "SHA2_256", "digest": of_hex(Digest::of(payload).hex())},
            "signature": notes["dev.cosignproject.cosign/signature"],
        },
    });
    Some(bundle.to_string())
}
