//! Repositories that `helm repo index` has described.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;
use crate::sources::support::{Server, archive, from_url, template};

/// `ada:hunter2`
const LOGIN: &str = "Basic YWRhOmh1bnRlcjI=";

/// Serves the packages in the user's directory, and returns the repository's URL.
fn publish(user: &User, server: &Server, flags: &str) -> String {
    user.sh(&format!("mkdir -p served; cp *.tgz* served; helm repo index served {flags}"));
    let mut names: Vec<_> = user.sh("ls served").lines().map(str::to_owned).collect();
    names.sort_by_key(|name| name == "index.yaml");
    for name in names {
        let content = std::fs::read(user.place(&format!("served/{name}"))).unwrap();
        server.serve(&format!("/charts/{name}"), &crate::sources::support::checksum(&content), content);
    }
    format!("http://{}/charts", server.address)
}

fn from_repository(url: &str) -> serde_json::Value {
    json!({"sourceRef": {"helm": {"repository": url, "chart": "app", "version": "1.x", "interval": "1s"}}})
}

#[test]
fn a_repository_is_followed_and_its_login_goes_to_no_other_server() {
    let (user, server, storage) = (User::new("helm"), Server::start(), Server::start());
    user.package("1.0.0", "");
    let url = publish(&user, &server, "");
    user.put_secret("login", json!({"username": "ada", "password": "hunter2"}));
    user.component("app", from_repository(&url).with("/sourceRef/helm/secretRef/name", "login"));
    assert_eq!(user.await_ready("app")["status"]["lastAppliedRevision"], "1.0.0");
    assert_eq!(server.take_last_authorization(), LOGIN);

    user.package("1.1.0", "");
    let elsewhere = publish(&user, &storage, "");
    publish(&user, &server, &format!("--url {elsewhere}"));
    user.await_key("a", "1.1.0");
    assert_eq!((storage.count("GET /charts/app-1.1.0"), storage.take_last_authorization()), (1, String::new()));

    user.package("1.2.0", "");
    storage.serve("/charts/app-1.2.0.tgz", "", std::fs::read(user.place("app-1.0.0.tgz")).unwrap());
    publish(&user, &server, &format!("--url {elsewhere}"));
    user.await_state("app", "Error", "chart app 1.2.0: digest mismatch");
    server.serve("/charts/index.yaml", "", b"<html>Sign in</html>".to_vec());
    user.await_state("app", "Error", "is not the index of a chart repository");
    user.delete("ConfigMap", "a");
    user.await_key("a", "1.1.0");
}

#[test]
fn an_archive_on_a_web_server_takes_a_login_too() {
    let (scene, server) = (Scene::shared("http-login"), Server::start());
    let url = server.serve("/app.tgz", "1", archive(&[config_map("a", "1")]));
    scene.put_secret("login", json!({"username": "ada", "password": "hunter2"}));
    scene.component("app", from_url(&url).with("/sourceRef/httpRepository/secretRef/name", "login"));
    scene.await_ready("app");
    assert_eq!(server.take_last_authorization(), LOGIN);
    scene.component("without", from_url(&url).with("/adoptionPolicy", "Never"));
    scene.await_state("without", "Error", "");
    assert_eq!(server.count("GET /app.tgz"), 2, "what a login has fetched is not handed to another");
}

#[test]
fn the_command_line_knows_the_repositories_that_helm_has_added() {
    let (user, server) = (User::offline(), Server::start());
    ["1.0.0", "1.10.0", "2.0.0-rc.1"].iter().for_each(|version| user.package(version, ""));
    let url = publish(&user, &server, "");
    assert_eq!(user.rendered(&format!("app --repo {url}/")), "1.10.0");
    assert_eq!(server.take_last_authorization(), "");
    user.sh(&format!("helm repo add shop {url} --username ada --password hunter2"));
    server.take_last_authorization();
    assert_eq!(user.rendered("shop/app --version '<1.5'"), "1.0.0");
    assert_eq!(server.take_last_authorization(), LOGIN);
    user.exits(1, "render shop/other").says("has no chart other");
    user.exits(1, "render shed/app --version 1").says("has made no repository shed");
    user.exits(1, "render app --version 1").says("--version is for a source in a repository");
}

#[test]
fn missing_dependencies_come_as_the_lock_pins_them() {
    let (user, server) = (User::new("subcharts"), Server::start());
    user.push_chart("1.0.0", "");
    let url = publish(&user, &server, "");
    let dependencies = |repository: &str| json!([{"name": "app", "version": "1.x", "repository": repository}, {"name": "common", "version": "*", "repository": "file://../common"}]);
    user.write("charts/common/Chart.yaml", "{apiVersion: v2, name: common, version: 0.1.0}");
    user.write("charts/common/templates/b.yaml", &template("b", "key: local"));
    for (name, repository) in [("shop", url.clone()), ("shed", format!("oci://{}", user.registry()))] {
        let chart =
            json!({"apiVersion": "v2", "name": name, "version": "1.0.0", "dependencies": dependencies(&repository)});
        user.write(&format!("charts/{name}/Chart.yaml"), &chart.to_string());
        user.sh(&format!("helm dependency update --plain-http charts/{name}; rm -r charts/{name}/charts"));
    }
    user.push_chart("1.1.0", "");
    publish(&user, &server, "");
    assert_eq!(["charts/shop", "charts/shed --plain-http"].map(|source| user.rendered(source)), ["1.0.0"; 2]);

    let packed = server.serve("/all.tgz", "1", crate::sources::support::pack(&user.place("charts")));
    user.component("app", from_url(&packed).with("/path", "shop"));
    user.await_key("a", "1.0.0");
    user.await_key("b", "local");

    user.sh("sed -i 's/1.x/2.x/' charts/shed/Chart.yaml; rm charts/shop/Chart.lock");
    user.exits(1, "render charts/shed --plain-http").says("Chart.lock is out of date");
    user.run("render charts/shop").says("no Chart.lock pins the dependency app, so 1.1.0 was taken");
}

#[test]
fn a_provenance_file_vouches_for_one_archive_wherever_it_lies() {
    let (user, server) = (User::new("provenance"), Server::start());
    user.make_pgp_key("release", "rsa2048");
    user.make_pgp_key("other", "ed25519");
    user.push_chart("1.0.0", "--sign --key release@example.com --keyring secring.gpg");
    let url = publish(&user, &server, "");
    let in_registry = format!("oci://{}/app --plain-http", user.registry());
    for source in [&format!("app --repo {url}"), &in_registry, "app-1.0.0.tgz", &format!("{url}/app-1.0.0.tgz")] {
        assert_eq!(user.rendered(&format!("{source} --verify --keyring pubring.gpg")), "1.0.0");
        user.exits(1, &format!("render {source} --verify other.asc")).says("is not among the given keys");
    }
    user.put_secret("keys", json!({"release.asc": user.read("release.asc")}));
    user.component("app", from_repository(&url).with("/sourceRef/helm/verify/secretRef/name", "keys"));
    user.await_key("a", "1.0.0");

    user.package("1.1.0", "");
    publish(&user, &server, "");
    user.await_state("app", "Error", "chart app 1.1.0 is not verified: it has no provenance file");
    // Text around the signed part is not signed.
    user.sh(r#"(printf 'name: app\n...\nfiles: {a: "sha256:%s"}\n\n' $(sha256sum app-1.1.0.tgz | cut -c-64); cat app-1.0.0.tgz.prov) > app-1.1.0.tgz.prov"#);
    publish(&user, &server, "");
    user.await_state("app", "Error", "signs another archive");
    let passed_off = user.read("served/index.yaml").replace("version: 1.0.0", "version: 1.5.0");
    server.serve("/charts/index.yaml", "", passed_off.into());
    user.await_state("app", "Error", "its provenance file is that of app 1.0.0");
    assert_eq!(user.get("Component", "app")["status"]["revision"], 1);
}
