use rcgen::{BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair};
use serde_json::json;
use tidewright_ocm::ErrorKind::{DigestMismatch, NoSuchElement, Signature};
use tidewright_ocm::*;

use crate::mock::Content;
use crate::support::*;

#[test]
fn our_signatures_pass_in_both_paddings_and_after_reloading_the_key() {
    let key = SigningKey::from_pem(KEY.private_key_pem().as_bytes()).unwrap();
    for padding in [Padding::Pss, Padding::Pkcs1V15] {
        app("1.0.0").signed("release", &key, padding).unwrap().descriptor().unwrap().verify(&release()[0]).unwrap();
    }
}

#[test]
fn verification_fails_closed() {
    type Change = fn(&mut Descriptor);
    let cases: [(Change, &str); 10] = [
        (|it| it.resources[0].digest = None, "has no digest"),
        (|it| it.resources[0].access = json!({"type": "None"}), "a digest but no access"),
        (|it| it.references.push(Reference::default()), "has no digest"),
        (|it| it.resources[0].digest.as_mut().unwrap().value = sha256("other"), "digest mismatch"),
        (|it| it.signatures.clear(), "no signature of that name"),
        (|it| it.signatures[0].signature.algorithm = "ed25519".into(), "unsupported signature algorithm"),
        (|it| it.signatures[0].signature.media_type = "text/plain".into(), "unsupported signature media type"),
        (|it| it.signatures[0].signature.value = String::new(), "not made with"),
        (
            |it| it.signatures[0].digest.normalisation_algorithm = "jsonNormalisation/v9".into(),
            "unsupported normalisation",
        ),
        (
            |it| {
                it.version = "2.0.0".into();
                it.signatures[0].digest = it.digest(Normalisation::V4Alpha1).unwrap();
            },
            "not made with",
        ),
    ];
    for (change, cause) in cases {
        let mut descriptor = signed(app("1.0.0")).descriptor().unwrap();
        change(&mut descriptor);
        assert_fails(descriptor.verify(&release()[0]), Signature, cause);
    }
}

fn parameters(name: &str, is_authority: bool) -> CertificateParams {
    let mut parameters = CertificateParams::default();
    parameters.distinguished_name.push(DnType::CommonName, name);
    parameters.is_ca = if is_authority { IsCa::Ca(BasicConstraints::Unconstrained) } else { IsCa::ExplicitNoCa };
    parameters
}

fn with_chain(chain: &str, issuer: &str) -> Descriptor {
    let mut descriptor = signed(app("1.0.0")).descriptor().unwrap();
    let signature = &mut descriptor.signatures[0].signature;
    let block = pem::encode(&pem::Pem::new("SIGNATURE", hex::decode(&signature.value).unwrap()));
    (signature.value, signature.media_type, signature.issuer) =
        (block + chain, "application/x-pem-file".into(), issuer.into());
    descriptor
}

#[test]
fn a_certificate_chain_is_bound_to_the_configured_certificate() {
    let (root_key, middle_key) = (KeyPair::generate().unwrap(), KeyPair::generate().unwrap());
    let leaf_key = KeyPair::from_pem(KEY.private_key_pem()).unwrap();
    let root = parameters("root", true).self_signed(&root_key).unwrap().pem();
    let stranger = parameters("root", true).self_signed(&KeyPair::generate().unwrap()).unwrap().pem();
    let middle = parameters("middle", true)
        .signed_by(&middle_key, &Issuer::new(parameters("root", true), root_key))
        .unwrap()
        .pem();
    let issuer = Issuer::new(parameters("middle", true), middle_key);
    let leaf_with = |change: fn(&mut CertificateParams)| {
        let mut leaf = parameters("leaf", false);
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::CodeSigning];
        change(&mut leaf);
        leaf.signed_by(&leaf_key, &issuer).unwrap().pem()
    };
    let leaf = leaf_with(|_| {});
    let sibling = leaf_with(|it| it.distinguished_name.push(DnType::CommonName, "sibling"));
    let expired = leaf_with(|it| it.not_after = rcgen::date_time_ymd(2001, 1, 1));
    let for_servers = leaf_with(|it| it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth]);
    let check = |chain: &[&str], issuer: &str, trusted: &[&str]| {
        with_chain(&chain.concat(), issuer).verify(&Verification::new("release", trusted.concat()))
    };

    check(&[&leaf, &middle], "CN=middle", &[&root]).unwrap();
    check(&[&leaf], "CN=leaf", &[&middle, &root]).unwrap();
    check(&[&leaf], "", &[&middle]).unwrap();
    check(&[&leaf, &middle], "", &[&leaf]).unwrap();
    assert_fails(check(&[&leaf, &middle], "", &[&sibling]), Signature, "not trusted");
    assert_fails(check(&[&leaf, &middle], "", &[&stranger]), Signature, "not trusted");
    assert_fails(check(&[&leaf, &middle, &root], "", &[&root]), Signature, "self-signed");
    assert_fails(check(&[&leaf, &middle], "CN=other", &[&root]), Signature, "issuer");
    assert_fails(check(&[&leaf, &middle], "", &[KEY.public_key_pem()]), Signature, "must be a certificate");
    for unfit in [&expired, &for_servers] {
        assert_fails(check(&[unfit, &middle], "", &[&root]), Signature, "not trusted");
        assert_fails(check(&[unfit], "", &[unfit]), Signature, "certificate CN=leaf");
    }
}

#[tokio::test]
async fn a_signing_configuration_demands_its_signature() {
    let mock = Content::of(&[signed(app("1.0.0")), app("2.0.0")]).await.serve().await;
    let demand = json!({"type": "signing.config.ocm.software/v1alpha1", "signature": "release"});
    let key = json!({"type": "credentials.config.ocm.software", "consumers": [{
        "identity": {"type": "RSA/v1alpha1", "algorithm": "RSASSA-PSS", "signature": "release"},
        "credentials": [{"type": "RSACredentials/v1", "publicKeyPEM": KEY.public_key_pem()}],
    }]});
    let client = client();
    let session = session_of(&client, &mock.url, config(json!([demand, key])));
    assert!(session.component(APP, "1.0.0", &[]).await.unwrap().is_verified());
    assert_fails(session.component(APP, "2.0.0", &[]).await, Signature, "no signature of that name");
    assert_fails(session.component_cached(APP, "2.0.0", None, &[]).await, Signature, "no signature of that name");
    let keyless = session_of(&client, &mock.url, config(json!([demand])));
    assert_fails(keyless.component_cached(APP, "1.0.0", None, &[]).await, Signature, "no publicKeyPEM");
}

#[tokio::test]
async fn other_content_under_a_valid_signature_is_refused() {
    let genuine = signed(app("1.0.0"));
    for media_type in ["application/x-yaml", "application/x-tar"] {
        let mut forged = NewComponent::new(APP, "1.0.0", "acme").with_blob("manifest", media_type, "kind: Secret\n");
        forged.resources[0].digest = genuine.resources[0].digest.clone();
        forged.signatures = genuine.signatures.clone();
        let session = session(&Content::of(&[forged]).await.serve().await.url);
        let component = session.component(APP, "1.0.0", &release()).await.unwrap();
        assert_fails(session.download(&component, &named("manifest"), None).await, DigestMismatch, &sha256(MANIFEST));
    }
}

#[tokio::test]
async fn a_reference_path_checks_each_child_against_its_parent() {
    let library = |content: &'static str| {
        NewComponent::new("acme.example/library", "1.0.0+b.7", "acme").with_blob("manifest", "text/plain", content)
    };
    let middle = NewComponent::new("acme.example/middle", "1.0.0", "acme")
        .with_reference("lib", &library("good").descriptor().unwrap())
        .unwrap();
    let parent = signed(app("1.0.0").with_reference("mid", &middle.descriptor().unwrap()).unwrap());
    let content = Content::of(&[library("swapped"), middle, parent]).await;
    let session = session(&content.serve().await.url);
    let (root, path) = (session.component(APP, "1.0.0", &release()).await.unwrap(), [named("mid"), named("lib")]);
    assert_fails(session.follow(&root, &path).await, DigestMismatch, "reference \"lib\" of acme.example/middle");
    assert_fails(session.follow(&root, &[named("acme.example/middle")]).await, NoSuchElement, "name=mid");
    content.add(&library("good")).await;
    let child = session.follow(&root, &path).await.unwrap();
    assert!(child.is_verified());
    assert_eq!(session.download(&child, &named("manifest"), None).await.unwrap().parts[0].content, "good");
}

#[tokio::test]
async fn content_without_a_digest_is_refused_beneath_a_signature() {
    let mut child = NewComponent::new("acme.example/child", "1.0.0", "acme").with_blob("manifest", "text/plain", "any");
    child.resources[0].digest = None;
    let parent = signed(app("1.0.0").with_reference("child", &child.descriptor().unwrap()).unwrap());
    let session = session(&Content::of(&[child, parent]).await.serve().await.url);
    let download = async |verify: &[Verification]| {
        let child = session.follow(&session.component(APP, "1.0.0", verify).await?, &[named("child")]).await?;
        session.download(&child, &named("manifest"), None).await
    };
    assert_fails(download(&release()).await, Signature, "has no digest");
    assert_eq!(download(&[]).await.unwrap().parts[0].content, "any");
}

#[test]
fn a_selector_needs_every_extra_identity_key_but_no_version() {
    let mut component = app("1.0.0");
    component.resources[0].extra_identity.insert("os".into(), "linux".into());
    let descriptor = component.descriptor().unwrap();
    let select = |selector| descriptor.resource(&serde_json::from_value(selector).unwrap()).is_ok();
    assert!(select(json!({"name": "manifest", "os": "linux"})));
    assert!(select(json!({"name": "manifest", "os": "linux", "version": "1.0.0"})));
    assert!(!select(json!({"name": "manifest", "os": "linux", "version": "2.0.0"})));
    assert!(!select(json!({"name": "manifest"})));
}

#[test]
fn old_normalisations_tell_namesakes_apart_by_version() {
    let mut component = app("1.0.0").with_blob("manifest", "text/plain", "second");
    component.resources[1].version = "2.0.0".into();
    let form = |algorithm| {
        String::from_utf8(component.descriptor().unwrap().normalised(algorithm).unwrap().remove(0)).unwrap()
    };
    assert_eq!(form(Normalisation::V2).matches("extraIdentity").count(), 1);
    assert!(form(Normalisation::V2).contains(r#""extraIdentity":{"version":"1.0.0"}"#));
    assert!(form(Normalisation::V1).contains(r#"{"extraIdentity":null}"#));
    assert!(!form(Normalisation::V3).contains("extraIdentity"));
}
