//! Archives on a web server.

use serde_json::json;

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn many_components_share_one_download_and_follow_the_server() {
    let (scene, server) = (Scene::shared("http-shared"), Server::start());
    let version = |value| archive(&[config_map("{{ name }}", value)]);
    let spec = from_url(&server.serve("/app", "\"v1\"", version("1"))).with("/requeueInterval", "500ms");
    let names: Vec<_> = (0..12).map(|n| format!("app{n}")).collect();
    names.iter().for_each(|name| scene.component(name, spec.clone()));
    for name in &names {
        assert_eq!(scene.await_ready(name)["status"]["lastAppliedDigest"], "\"v1\"");
    }
    assert_eq!(server.count("GET"), 1);

    server.serve("/app", "\"v2\"", version("2"));
    names.iter().for_each(|name| drop(scene.await_key(name, "2")));
    assert_eq!(server.count("GET"), 2);
}

#[test]
fn a_request_to_reconcile_asks_the_server_and_checks_the_members_without_a_new_revision() {
    let (scene, server) = (Scene::shared("http-request"), Server::start());
    scene.component("app", from_url(&server.serve("/app", "v1", archive(&[config_map("a", "1")]))));
    let before = scene.await_ready("app");
    let after = scene.reconcile_now("app");
    assert_eq!(after["status"]["processingDigest"], before["status"]["processingDigest"]);
    assert_eq!(after["status"]["revision"], 1);
    assert!(scene.requests().iter().any(|request| request.dry_run && request.name == "a"));

    server.serve("/app", "v2", archive(&[config_map("a", "2")]));
    assert_eq!(scene.reconcile_now("app")["status"]["lastAttemptedRevision"], "v2");
}

#[test]
fn a_redirect_with_the_digest_header_names_the_archive() {
    let (scene, server) = (Scene::shared("http-redirect"), Server::start());
    let body = archive(&[config_map("a", "1")]);
    let headers = vec![("Location", "files/1".into()), ("X-Digest", checksum(&body)), ("X-Version", "1.0".into())];
    let file = server.serve("/files/1", "unrelated", body);
    server.set("/latest", Reply::Answer { status: 307, headers, body: Vec::new() });
    let url = server.redirect("/app", "/latest");
    let source = json!({"url": url, "digestHeader": "x-digest", "revisionHeader": "X-Version"});
    scene.component("app", json!({"sourceRef": {"httpRepository": source}, "revision": "1.0"}));
    assert_eq!(scene.await_ready("app")["status"]["sourceRef"]["artifact"]["url"], *file);
}

#[test]
fn a_failed_fetch_is_explained_prunes_nothing_and_leaves_repair_going() {
    let (scene, server) = (Scene::shared("http-broken"), Server::start());
    let good = archive(&[config_map("a", "1")]);
    scene.component("app", from_url(&server.serve("/app", "v1", good.clone())));
    scene.await_ready("app");
    let other = archive(&[config_map("b", "1")]);
    let cases = [
        (server.fail("/down?token=CANARY", 503), "/down answered 503"),
        (server.fail("/bare", 200), "answered without the header etag"),
        (server.redirect("/loop", "/loop"), "more than 10 redirects"),
        (server.serve("/swapped", &checksum(&good), other.clone()), "digest mismatch"),
        (server.serve("/cut", "v2", other[..other.len() - 9].to_vec()), "the archive is cut short"),
        ("ftp://127.0.0.1/app".to_owned(), "the scheme must be"),
    ];
    for (url, expected) in cases {
        scene.component("app", from_url(&url));
        assert!(!message(&scene.await_state("app", "Error", expected)).contains("CANARY"));
    }
    scene.delete("ConfigMap", "a");
    scene.await_exists("ConfigMap", "a");
    assert!(!scene.exists("ConfigMap", "b"));
}

#[test]
fn a_hung_server_holds_up_neither_repair_nor_a_new_revision_nor_a_deletion() {
    let (scene, server) = (Scene::shared("http-hung"), Server::start());
    let good = |value| from_url(&server.serve(&format!("/{value}"), value, archive(&[config_map("a", value)])));
    scene.component("app", good("1"));
    scene.await_ready("app");
    scene.component("app", from_url(&server.set("/silent", Reply::Silence)));
    scene.await_state("app", "Processing", "waiting for the source's server");
    scene.delete("ConfigMap", "a");
    scene.await_exists("ConfigMap", "a");

    let stalls = from_url(&server.set("/stalls", Reply::StallsOnDownload));
    scene.component("app", stalls.clone());
    scene.await_state("app", "Processing", "fetching and rendering");
    scene.component("app", good("2"));
    scene.await_ready("app");
    scene.component("app", stalls);
    scene.await_state("app", "Processing", "fetching and rendering");
    scene.remove("app");
    // Had any step waited for the server, its timeout would have been reported.
    assert!(scene.list("Event").iter().all(|event| event["type"] == "Normal"));
}

#[test]
fn an_endless_template_holds_up_neither_its_neighbour_nor_its_correction() {
    let scene = Scene::shared("endless");
    let endless = "{{ range 9000 }}{{ range 9000 }}{{ $_ := genPrivateKey \"rsa\" }}{{ end }}{{ end }}";
    scene.start("app", json!({}), &[endless]);
    scene.await_state("app", "Processing", "fetching and rendering");
    scene.deliver("neighbour", json!({}), &[template("b", "key: '{{ name }}'")]);
    assert_eq!(scene.upgrade("app", &[config_map("a", "1")])["status"]["revision"], 1);
    assert!(scene.list("Event").iter().all(|event| event["type"] == "Normal"));
}

#[test]
fn a_sticky_component_keeps_its_archive_while_the_server_moves_on() {
    let (scene, server) = (Scene::shared("http-sticky"), Server::start());
    let version = |value| archive(&[deployment("db", 1).held(), config_map("late", value).set("apply-order", 1)]);
    scene.component("app", from_url(&server.serve("/app", "v1", version("1"))).with("/sticky", true));
    scene.await_state("app", "Processing", "Deployment $NS/db");
    server.serve("/app", "v2", version("2"));
    assert_eq!(scene.reconcile_now("app")["status"]["lastAttemptedRevision"], "v1");
    scene.release_pods();
    scene.await_key("late", "2");
}

#[test]
fn a_redirect_that_is_signed_anew_starts_no_revision_and_its_signature_is_not_shown() {
    let (scene, server) = (Scene::shared("presigned"), Server::start());
    let sign = |path: &str| server.redirect("/latest", &server.serve(path, "one", archive(&[config_map("a", "1")])));
    scene.component("app", from_url(&sign("/blob?signature=CANARY")));
    scene.await_ready("app");
    scene.assert_no_leak("app", "CANARY");
    sign("/mirror?signature=other");
    assert_eq!(scene.reconcile_now("app")["status"]["revision"], 1);
    assert_eq!((server.count("HEAD /mirror") > 0, server.count("GET /mirror")), (true, 0));
}
