//! Keyless signatures under an authority of the test's own. `cosign verify` is the oracle.

mod authority;

use rcgen::SigningKey;
use serde_json::{Value, json};
use tidewright_fetch::digest::Digest;
use tidewright_fetch::oci::{Backend, IMAGE_INDEX, IMAGE_MANIFEST, Manifest, Pointer, Store};
use tidewright_fetch::{Client, Endpoint, Options};

use self::authority::{Authority, ISSUER, SIGNED_AT, base64, new_key, sha256};
use super::support::*;
use crate::harness::manifests::Manifest as _;
use crate::harness::*;

const SIGNER: &str = "release@example.com";
const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";

fn hash(content: &str) -> Value {
    json!({"algorithm": "sha256", "value": hex::encode(sha256(content))})
}

/// The layer's media type, content and annotations.
fn signature(authority: &Authority, digest: &Digest, is_bundle: bool, time: u64) -> (&'static str, String, Value) {
    let key = new_key();
    let (certificate, sign) =
        (authority.certify(&key, SIGNER), |text: &str| base64(key.sign(text.as_bytes()).unwrap()));
    if !is_bundle {
        let image = json!({"identity": {"docker-reference": ""}, "image": {"docker-manifest-digest": digest}, "type": "cosign container image signature"});
        let claim = json!({"critical": image, "optional": null}).to_string();
        let signature = sign(&claim);
        let spec = json!({"data": {"hash": hash(&claim)}, "signature": {"content": signature, "publicKey": {"content": base64(certificate.pem())}}});
        let promise = authority.promise(&json!({"apiVersion": "0.0.1", "kind": "hashedrekord", "spec": spec}), time);
        let notes = json!({"dev.cosignproject.cosign/signature": signature, "dev.sigstore.cosign/certificate": certificate.pem(), "dev.sigstore.cosign/bundle": promise.to_string()});
        return ("application/vnd.dev.cosign.simplesigning.v1+json", claim, notes);
    }
    let statement = json!({"_type": "https://in-toto.io/Statement/v1", "subject": [{"digest": {"sha256": digest.hex()}}], "predicateType": "https://sigstore.dev/cosign/sign/v1", "predicate": {}}).to_string();
    let kind = "application/vnd.in-toto+json";
    let signature = sign(&format!("DSSEv1 {} {kind} {} {statement}", kind.len(), statement.len()));
    let envelope = json!({"payload": base64(&statement), "payloadType": kind, "signatures": [{"sig": signature}]});
    let spec = json!({"envelopeHash": hash(&envelope.to_string()), "payloadHash": hash(&statement), "signatures": [{"signature": signature, "verifier": base64(certificate.pem())}]});
    let entry = authority.entry(&json!({"apiVersion": "0.0.1", "kind": "dsse", "spec": spec}), time);
    let material = json!({"certificate": {"rawBytes": base64(certificate.der())}, "tlogEntries": [entry]});
    (
        BUNDLE,
        json!({"mediaType": BUNDLE, "verificationMaterial": material, "dsseEnvelope": envelope}).to_string(),
        Value::Null,
    )
}

async fn sign(authority: &Authority, reference: &str, is_bundle: bool, time: u64) -> tidewright_fetch::Result<()> {
    let ((place, digest), client) = (reference.split_once('@').unwrap(), Client::new(Options::default()));
    let ((host, repository), digest) = (place.split_once('/').unwrap(), Digest::parse(digest)?);
    let endpoint =
        Endpoint::new(&client, format!("http://{host}").parse().unwrap(), Default::default(), &Default::default())?;
    let store = Store::new(Backend::Registry(endpoint.into()), repository.into(), client.cache.clone())?;
    let (kind, content, notes) = signature(authority, &digest, is_bundle, time);
    let layer =
        Pointer { annotations: serde_json::from_value(notes).unwrap(), ..Pointer::to(kind, content.as_bytes()) };
    let config = Pointer::to("application/vnd.oci.empty.v1+json", b"{}");
    store.put_blob(&layer.digest, content.into()).await?;
    store.put_blob(&config.digest, "{}".into()).await?;
    let manifest = json!({"schemaVersion": 2, "mediaType": IMAGE_MANIFEST, "config": config, "layers": [layer]});
    let (tag, of) = (format!("sha256-{}", digest.hex()), |value: Value| Manifest::from_bytes(value.to_string().into()));
    if !is_bundle {
        return store.put_manifest(&of(manifest)?, Some(&format!("{tag}.sig"))).await;
    }
    let manifest =
        of(manifest.with("/artifactType", BUNDLE).with("/subject", json!(store.manifest(&digest).await?.pointer)))?;
    store.put_manifest(&manifest, None).await?;
    let listed = json!(manifest.pointer).with("/artifactType", BUNDLE);
    store
        .put_manifest(&of(json!({"schemaVersion": 2, "mediaType": IMAGE_INDEX, "manifests": [listed]}))?, Some(&tag))
        .await
}

#[test]
fn a_keyless_signature_counts_where_cosign_accepts_it() {
    let (user, authority) = (User::new("keyless"), Authority::new());
    user.write("root.json", &authority.trusted_root());
    user.write("other.json", &Authority::new().trusted_root());
    for (version, is_bundle) in [("1.0.0", true), ("2.0.0", false)] {
        let chart = user.push_chart(version, "");
        for (time, root, issuer, subject, is_accepted) in [
            (SIGNED_AT + 86_400, "root", ISSUER, SIGNER, false),
            (SIGNED_AT, "other", ISSUER, SIGNER, false),
            (SIGNED_AT, "root", "https://other.example.com", SIGNER, false),
            (SIGNED_AT, "root", ISSUER, "release@example.co", false),
            (SIGNED_AT, "root", ISSUER, SIGNER, true),
        ] {
            block_on(sign(&authority, &chart, is_bundle, time)).unwrap();
            let flags = format!(
                "--trusted-root {root}.json --certificate-oidc-issuer {issuer} --certificate-identity {subject}"
            );
            for line in [
                format!("tidewright render --plain-http oci://{chart}"),
                format!("cosign verify --offline --new-bundle-format={is_bundle} {chart}"),
            ] {
                let ran = user.shell(&format!("{line} {flags}"));
                assert_eq!(ran.code == Some(0), is_accepted, "{line} {flags} at {time}: {}", ran.err);
            }
        }
    }
    user.put_secret("root", json!({"trusted_root.json": user.read("root.json")}));
    let spec = |subject: &str| {
        let verify = json!({"provider": "cosign", "trustedRootSecretRef": {"name": "root"}, "matchOIDCIdentity": [{"issuer": ISSUER, "subject": subject}]});
        from_registry(&user, json!({})).with("/sourceRef/oci/verify", verify)
    };
    user.component("app", spec("release"));
    user.await_state("app", "Error", &format!("signed by {SIGNER} of {ISSUER}, who is not among"));
    user.component("app", spec(r"^.*@example\.com$"));
    user.await_key("a", "2.0.0");
}
