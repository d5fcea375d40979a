//! What one namespace does must not take the operator from the others. `real_node` holds the Pod's memory limit.

use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use tidewright_ocm::NewComponent;

use crate::harness::manifests::*;
use crate::harness::*;
use crate::ocm::support::{Chain, NAME};
use crate::production::replica::{Replica, unserved_scene};
use crate::sources::support::{Reply, Server, chart, from_url, pack_files, template};

/// Has each write of a ConfigMap in the scene wait, for up to 30 s, until its connection in the result is dropped.
fn hang_webhook(scene: &Scene) -> Arc<Mutex<Vec<TcpStream>>> {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let key = rustls::pki_types::PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let config = Arc::new(config.with_single_cert(vec![made.cert.der().clone()], key).unwrap());
    let (listener, held) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let webhook = json!([{
        "name": "hangs.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "failurePolicy": "Ignore", "timeoutSeconds": 30,
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": scene.namespace}},
        "objectSelector": {"matchLabels": {"hangs": "true"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}],
        "clientConfig": {
            "url": format!("https://{}", listener.local_addr().unwrap()), "caBundle": BASE64_STANDARD.encode(made.cert.pem()),
        },
    }]);
    let holder = Arc::downgrade(&held);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = rustls::ServerConnection::new(config.clone()).unwrap().complete_io(&mut stream);
            holder.upgrade().inspect(|held| held.lock().unwrap().push(stream));
        }
    });
    let configuration = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "$NS");
    scene.apply(&configuration.with("/webhooks", webhook).to_string());
    held
}

#[test]
fn behind_one_namespaces_hanging_webhook_another_is_updated_and_repaired() {
    let (hung, other) = (Scene::shared("hung"), Scene::shared("neighbour"));
    other.deliver("app", json!({}), &[config_map("a", "1")]);
    let held = hang_webhook(&hung);
    let hanging = |name: &str| config_map(name, "1").with("/metadata/labels/hangs", "true");
    eventually("the webhook to be in force", || {
        let (path, probe) = (hung.expand("/api/v1/namespaces/$NS/configmaps?dryRun=All"), hanging("probe"));
        let request = hung.client().post(&path, &probe, tidewright_cluster::View::Metadata);
        let _ = block_on(async { tokio::time::timeout(std::time::Duration::from_millis(500), request).await });
        held.lock().unwrap().pop().ok_or(String::new())
    });
    for owner in 0..17 {
        hung.start(
            &format!("app-{owner}"),
            json!({}),
            &Vec::from_iter((0..5).map(|n| hanging(&format!("m-{owner}-{n}")))),
        );
    }
    eventually("32 requests to hang", || Some(held.lock().unwrap().len()).filter(|it| *it >= 32).ok_or(String::new()));
    other.upgrade("app", &[config_map("a", "2")]);
    other.delete("ConfigMap", "a");
    other.await_key("a", "2");
    assert!(!json!(hung.list("ConfigMap")).to_string().contains("hangs"), "one of those had to end first");
    drop(held);
    (0..17).for_each(|owner| drop(hung.await_ready(&format!("app-{owner}"))));
    hung.delete("ValidatingWebhookConfiguration", "$NS");
}

#[test]
fn sources_take_turns_in_a_small_budget_and_one_that_cannot_fit_is_refused() {
    let (scene, server) = (unserved_scene("budget"), Server::start());
    let operator = Replica::confined_to(&scene, &["--memory-limit=256Mi"]).running();
    assert!(operator.log().contains("sources get up to 144 MiB") && operator.log().contains("Landlock confines"));
    let padded = pack_files(&json!({"app.yaml": template("{{ name }}", "key: a"), "padding": "0".repeat(60 << 20)}));
    let names = ["a", "b", "c", "d"];
    names
        .iter()
        .for_each(|name| scene.component(name, from_url(&server.serve(&format!("/{name}"), "1", padded.clone()))));
    let hungry = template("hungry", r#"key: "{{ len (repeat 200000000 "x") }}{{ range until 100000000 }}{{ end }}""#);
    scene.publish_files("hungry", chart(&[hungry]));
    scene.component("hungry", json!({}));
    scene.await_state("hungry", "Error", "MiB of memory, which is all that one namespace gets");
    names.iter().for_each(|name| drop(scene.await_ready(name)));
}

#[test]
fn a_download_ends_at_its_time_limit() {
    let (scene, server) = (unserved_scene("timeout"), Server::start());
    let _operator = Replica::confined_to(&scene, &["--source-timeout=2s"]).running();
    scene.component("app", from_url(&server.set("/app", Reply::StallsOnDownload)));
    scene.await_state("app", "Error", "did not finish within the limit of 2s");
}

#[test]
fn a_deployers_download_ends_when_it_is_deleted() {
    let (chain, server) = (Chain::shared("abandoned"), Server::start());
    let digest = format!("sha256:{}", "0".repeat(64));
    server.set(&format!("/v2/app/blobs/{digest}"), Reply::Silence);
    let access =
        json!({"type": "ociBlob", "ref": format!("http://{}/app", server.address), "digest": digest, "size": 1});
    chain.push(&NewComponent::new(NAME, "1.0.0", "acme").with_external("manifests", "blob", access, None));
    chain.resolve();
    chain.deployer(json!({}));
    eventually("the download to begin", || (server.count("GET /v2/app/blobs") > 0).then_some(()).ok_or(String::new()));
    chain.undeploy();
    assert_eq!(server.count("GET /v2/app/blobs"), 1, "it waited for the server, and tried again");
}
