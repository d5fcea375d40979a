//! Logins at a registry. Helm is the oracle, and reads Docker's configuration as Docker does.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::harness::*;
use crate::sources::support::{Reply, Server};

#[test]
fn a_registry_gets_the_login_that_helm_would_send() {
    let (user, server) = (User::offline(), Server::start());
    let challenge =
        Reply::Answer { status: 401, headers: vec![("WWW-Authenticate", "Basic".into())], body: Vec::new() };
    for path in ["/v2/", "/v2/app/manifests/1.0.0", "/v2/component-descriptors/acme.org/app/manifests/1.0.0"] {
        server.set(path, challenge.clone());
    }
    for name in ["own", "any"] {
        user.write("draft", &format!("#!/bin/sh\nread -r _\necho '{}'", json!({"Username": name, "Secret": "p"})));
        user.shell(&format!("install -D draft bin/docker-credential-{name}")).with_code(0);
    }
    let host = &server.address;
    let entry = |pair: &str| json!({host: {"auth": BASE64_STANDARD.encode(pair)}});
    let stale = entry("stale:p");
    for (place, config, expected) in [
        (".docker", json!({"auths": stale}), "stale:p"),
        (".docker", json!({"auths": stale, "credsStore": "any"}), "any:p"),
        (".docker", json!({"auths": stale, "credsStore": "any", "credHelpers": {host: "own"}}), "own:p"),
        (".docker", json!({"auths": stale, "credHelpers": {"other.test": "own"}}), "stale:p"),
        (".config/helm/registry", json!({"auths": entry("helm:p")}), "helm:p"),
    ] {
        user.shell("rm -rf .docker .config").with_code(0);
        user.write(&format!("{place}/config.json"), &config.to_string());
        let helm = format!("helm pull --plain-http oci://{host}/app --version 1.0.0");
        for line in [helm, format!("tidewright render ocm:http://{host}//acme.org/app:1.0.0")] {
            let ran = user.shell(&format!("PATH=$PWD/bin:$PATH {line}"));
            let sent = server.take_last_authorization();
            assert_eq!(sent, format!("Basic {}", BASE64_STANDARD.encode(expected)), "{config} {line}: {}", ran.err);
        }
    }
}
