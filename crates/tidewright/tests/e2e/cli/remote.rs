//! Sources behind a URL, in a registry or in a CTF archive.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use tidewright_ocm::{Client, Config, NewComponent, Options, Padding, RepositorySpec, Session, SigningKey};

use super::{User, example_chart};
use crate::harness::block_on;
use crate::harness::manifests::*;
use crate::ocm::support::Chain;

fn packaged_chart(user: &User) -> Vec<u8> {
    user.shell(&format!("helm package {} && mv hello-*.tgz chart.tgz", example_chart())).with_code(0);
    std::fs::read(user.place("chart.tgz")).unwrap()
}

/// Serves `content` at `/chart.tgz`, and redirects `/latest` there. As a proxy, it has the same for one host.
fn serve(content: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let (status, body) = match head[0].split([' ', '?']).nth(1) {
                Some("/chart.tgz" | "http://files.invalid/chart.tgz") => ("200 OK", &content[..]),
                Some("/latest" | "http://files.invalid/latest") => ("302 Found\r\nLocation: /chart.tgz", &[][..]),
                _ => ("404 Not Found", &[][..]),
            };
            write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(body).unwrap();
        }
    });
    url
}

#[test]
fn an_archive_is_downloaded_and_its_query_is_never_shown() {
    let user = User::new("cli-url");
    let url = serve(packaged_chart(&user));
    user.run(&format!("apply app '{url}/latest?token=hunter2'"));
    user.run("status app").says(&format!("{url}/latest")).says("✓ Deployment").omits("hunter2");
    user.exits(1, &format!("render '{url}/absent?token=hunter2'")).says("answered 404").omits("hunter2");
}

#[test]
fn a_download_takes_the_proxy_unless_its_server_is_this_machine() {
    let user = User::new("cli-proxy");
    let (proxy, server) = (serve(packaged_chart(&user)), serve(packaged_chart(&user)));
    for url in ["http://files.invalid", &server] {
        let command = format!("HTTP_PROXY={proxy} NO_PROXY= {} render {url}/latest", crate::harness::BINARY);
        user.shell(&command).with_code(0).says("kind: Deployment");
    }
}

#[test]
fn an_ocm_resource_is_verified_in_a_registry_and_in_a_ctf_archive() {
    let user = User::new("cli-ocm");
    let key = SigningKey::generate().unwrap();
    user.write("key.pub", key.public_key_pem());
    user.write("other.pub", SigningKey::generate().unwrap().public_key_pem());
    let component = NewComponent::new("acme.org/shop", "1.2.0", "acme")
        .with_blob("manifests", "application/yaml", config_map("a", "{{ text }}").to_string())
        .with_blob("chart", "application/gzip", packaged_chart(&user));
    let component = component.signed("release", &key, Padding::Pss).unwrap();
    let registry = Chain::new(user.world.scene_in(&user.namespace)).url();
    block_on(Chain::session(&registry).publish(&component)).unwrap();
    let local = Client::new(Options { ctf_root: Some(user.home.path().into()), ..Options::default() });
    block_on(Session::new(&local, RepositorySpec::ctf("folder"), Config::default()).publish(&component)).unwrap();
    user.shell("tar czf ctf.tgz -C folder artifact-index.json blobs").with_code(0);

    for repository in [&*registry, "./folder", "ctf.tgz"] {
        let source = format!("ocm:{repository}//acme.org/shop");
        user.exits(1, &format!("render {source}")).says("[manifests, chart]");
        user.run(&format!("render '{source}:^1' --resource chart")).says("kind: Deployment");
        user.exits(1, &format!("apply app {source} --resource manifests --verify release=other.pub")).says("signature");
        user.run(&format!("apply app {source}:1.2.0 --resource manifests --verify release=key.pub"));
        assert_eq!(user.get("ConfigMap", "a")["data"]["key"], "{{ text }}");
    }
}
