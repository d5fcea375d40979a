//! Descriptors and archives written by other OCM tools.

use std::path::Path;

use tidewright_ocm::ErrorKind::*;
use tidewright_ocm::Normalisation::*;
use tidewright_ocm::*;

use crate::support::*;

const HELLO: &str = "github.com/acme.org/helloworld";

fn descriptor(path: &Path) -> Descriptor {
    Descriptor::parse(&std::fs::read(path).unwrap()).unwrap()
}

fn key(signature: &str, path: &Path) -> Verification {
    Verification::new(signature, std::fs::read(path).unwrap())
}

#[test]
fn every_normalisation_vector_is_reproduced_byte_for_byte() {
    let root = fixtures!();
    let vectors: [(&str, &str, &str, &[Normalisation]); 11] = [
        ("normalisation/ocmcli-0.27.0", "input.yaml", "expected.json", &[V3, V4Alpha1, V4Alpha2, V4Alpha3]),
        ("normalisation/label-versions", "input.yaml", "expected.v3.json", &[V3, V4Alpha2, V4Alpha3]),
        ("normalisation/label-versions", "input.yaml", "expected.v4alpha1.json", &[V4Alpha1]),
        ("normalisation/reference-labels", "input.yaml", "expected.v3.json", &[V3, V4Alpha2]),
        ("normalisation/reference-labels", "input.yaml", "expected.v4alpha3.json", &[V4Alpha3]),
        ("normalisation/reference-labels", "input.yaml", "expected.v4alpha1.json", &[V4Alpha1]),
        ("signed/v4alpha1", "parent.yaml", "parent.normalised.json", &[V4Alpha1]),
        ("signed/v4alpha1", "child.yaml", "child.normalised.json", &[V4Alpha1]),
        ("signed/legacy-v1", "component-descriptor.yaml", "normalised.json", &[V1]),
        ("v3alpha1", "simpleapp.signed.yaml", "simpleapp.normalised.json", &[V2]),
        ("v3alpha1", "complexapp.signed.yaml", "complexapp.normalised.json", &[V2]),
    ];
    for (folder, input, expected, algorithms) in vectors {
        let expected = std::fs::read_to_string(root.join(folder).join(expected)).unwrap();
        for algorithm in algorithms {
            let forms = descriptor(&root.join(folder).join(input)).normalised(*algorithm).unwrap();
            assert_eq!(
                String::from_utf8_lossy(forms.last().unwrap()),
                expected,
                "{folder}/{input} under {algorithm:?}"
            );
        }
    }
}

#[test]
fn v3alpha1_descriptors_have_the_digests_that_they_record() {
    let root = fixtures!().join("v3alpha1");
    let (simple, complex) =
        (descriptor(&root.join("simpleapp.signed.yaml")), descriptor(&root.join("complexapp.signed.yaml")));
    simple.check_digest(&simple.signatures[0].digest).unwrap();
    simple.check_digest(complex.references[0].digest.as_ref().unwrap()).unwrap();
    complex.check_digest(&complex.signatures[0].digest).unwrap();
    assert_fails(simple.check_digest(&complex.signatures[0].digest), DigestMismatch, "01801dfb");
}

#[test]
fn each_signature_passes_with_its_key_and_no_other() {
    let root = fixtures!().join("signed/v4alpha1");
    let parent = descriptor(&root.join("parent.yaml"));
    for (signature, right) in
        [("pss", "pss.pub"), ("pss-sha512", "pss.pub"), ("pkcs1", "pkcs1.pub"), ("pem-chain", "root-ca.crt")]
    {
        for file in ["pss.pub", "pkcs1.pub", "root-ca.crt"] {
            let outcome = parent.verify(&key(signature, &root.join(file)));
            assert_eq!(outcome.is_ok(), file == right, "{signature} with {file}: {outcome:?}");
        }
    }
    descriptor(&root.join("child.yaml")).check_digest(parent.references[0].digest.as_ref().unwrap()).unwrap();
}

#[test]
fn the_oldest_signature_form_passes() {
    let root = fixtures!().join("signed/legacy-v1");
    descriptor(&root.join("component-descriptor.yaml")).verify(&key("test", &root.join("rsa.pub"))).unwrap();
}

#[test]
fn sigstore_signatures_fail_as_unsupported() {
    let signed = descriptor(&fixtures!().join("signed/sigstore-v3/component-descriptor.yaml"));
    assert_eq!(signed.digest(V3).unwrap().value, "20d12fdfaf1f57c970d63608db4eaeaab934527ab19caac9b4518502d31c5d72");
    assert_eq!(signed.signatures.len(), 2);
    for signature in &signed.signatures {
        let outcome = signed.verify(&Verification::new(&signature.name, KEY.public_key_pem()));
        assert_fails(outcome, ErrorKind::Signature, "unsupported signature algorithm");
    }
}

#[tokio::test]
async fn a_ctf_is_read_as_folder_tar_and_tgz() {
    let root = fixtures!().join("ctf/local-blob");
    for path in ["transport-archive", "transport-archive.tar", "transport-archive.tar.gz"] {
        let session = ctf(&root, path);
        session.check_health().await.unwrap();
        assert_eq!(session.versions(HELLO).await.unwrap(), ["1.0.0"]);
        let component = session.component(HELLO, "1.0.0", &[]).await.unwrap();
        if path == "transport-archive" {
            assert_eq!(component.digest().value, "928f77abdbcd5998440eea39b1ff1f23a27f7f0b29fbfcb2d239d0b6480f8c79");
        }
        assert_eq!(session.pin(&component, &named("resource")).await.unwrap().version, "6.7.1");
        assert_eq!(session.download(&component, &named("resource"), Some(4)).await.unwrap().parts[0].content, "test");
        assert_fails(session.download(&component, &named("resource"), Some(3)).await, TooLarge, "limit of 3");
    }
}

#[tokio::test]
async fn a_chart_in_a_local_blob_is_checked_by_its_inner_manifest() {
    let root = fixtures!().join("ctf/helm-chart");
    let session = ctf(&root, "with-resource");
    let component = session.component(HELLO, "1.0.0", &[]).await.unwrap();
    assert_eq!(component.digest().value, "4a4bb5c0bd51b467cf1e177e559a509a9c08a1b5b17aa72df39ab5326123f194");
    assert_eq!(
        ctf(&root, "without-resource").component(HELLO, "1.0.0", &[]).await.unwrap().digest(),
        component.digest()
    );
    session.pin(&component, &named("mychart")).await.unwrap();
    let payload = session.download(&component, &named("mychart"), None).await.unwrap();
    let recorded = component.descriptor().resource(&named("mychart")).unwrap().digest.clone().unwrap();
    assert!(
        payload.digest.ends_with(&recorded.value) && payload.digest.starts_with("sha256:62be4af3"),
        "{}",
        payload.digest
    );
    assert!(payload.unpack(None).unwrap().iter().any(|file| file.path == "podinfo/Chart.yaml"));
}

#[tokio::test]
async fn a_packed_chart_is_replicated_as_an_artifact_of_its_own() {
    let (source, crane) = (ctf(&fixtures!().join("ctf/helm-chart"), "with-resource"), Crane::start());
    let component = source.component(HELLO, "1.0.0", &[]).await.unwrap();
    let target = session(&format!("{}/mirror", crane.url));
    source
        .replicate(&component, &target, Transfer { upload_type: UploadType::OciArtifact, ..Transfer::default() })
        .await
        .unwrap();
    let digest = crane.run(&["digest", &format!("{}/mirror/jakobmoellerdev/podinfo/podinfo:6.7.1", crane.host)]);
    let copy = target.component(HELLO, "1.0.0", &[]).await.unwrap();
    assert_eq!(copy.digest(), component.digest());
    assert_eq!(target.download(&copy, &named("mychart"), None).await.unwrap().digest, digest);
}

#[test]
fn an_oci_layout_unpacks_to_the_files_of_its_layers() {
    let archive = std::fs::read(fixtures!().join("ctf/oci-layout.tar.gz")).unwrap();
    let files = Payload::from_bytes("chart", archive.into()).unpack(None).unwrap();
    let paths: Vec<_> = files.iter().map(|file| &file.path).collect();
    assert!(
        paths.iter().any(|path| path.ends_with("/Chart.yaml")) && paths.iter().all(|path| !path.starts_with("blobs/")),
        "{paths:?}"
    );
}
