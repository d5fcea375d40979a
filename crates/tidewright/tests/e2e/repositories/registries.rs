//! What `helm push`, `flux push` and `crane` put into a registry.

use serde_json::json;

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn a_chart_is_chosen_as_helm_chooses_it() {
    let user = User::new("oci-cli");
    let pushed = ["1.2.0+b7", "1.10.0", "2.0.0-rc.1"].map(|version| user.push_chart(version, ""));
    let chart = format!("oci://{}/app", user.registry());
    for source in [
        chart.clone(),
        format!("{chart} --version 1.2.0+b7"),
        format!("{chart} --version '~1.2'"),
        format!("{chart} --version '>=1.0.0-0'"),
        format!("{chart}:1.10.0"),
        format!("oci://{}", pushed[0]),
    ] {
        let source = format!("{source} --plain-http");
        user.shell(&format!("helm template app {source}"))
            .with_code(0)
            .says(&format!("key: \"{}\"", user.rendered(&source)));
    }
    user.exits(1, &format!("render {chart} --plain-http --version 3.x")).says("the newest are 2.0.0-rc.1, 1.10.0");
    user.exits(1, &format!("render {chart}")).says("does it speak plain HTTP?");
    user.run(&format!("apply app {chart} --plain-http"));
    user.run("history app -o json").says(pushed[1].rsplit('/').next().unwrap().trim_start_matches("app"));
}

#[test]
fn a_range_moves_on_with_new_versions_and_a_digest_stays() {
    let user = User::new("oci");
    let first = user.push_chart("1.0.0", "");
    let digest = first.split_once('@').unwrap().1;
    user.component("app", from_registry(&user, json!({"semver": "1.x"})));
    assert_eq!(user.await_ready("app")["status"]["lastAppliedRevision"], format!("1.0.0@{digest}"));
    user.push_chart("2.0.0", "");
    user.push_chart("1.1.0", "");
    user.await_key("a", "1.1.0");
    user.component("app", from_registry(&user, json!({"digest": digest})));
    user.await_key("a", "1.0.0");
    let source = json!({"repository": format!("oci://{}", user.registry()), "chart": "app", "insecure": true});
    user.component("app", json!({"sourceRef": {"helm": source}}));
    user.await_key("a", "2.0.0");
}

#[test]
fn a_flux_artifact_is_followed_by_its_tag_behind_tls() {
    let user = User::new("oci-flux");
    let push = |value: &str| {
        user.write("out/a.yaml", &config_map("a", value).to_string());
        user.sh(&format!(
            "flux push artifact oci://{}/app:latest --path out --source here --revision {value:?} --insecure-registry",
            user.registry()
        ));
    };
    push("{{ text }}");
    let front = user.behind_tls(user.world.sandbox.registry_address().unwrap());
    user.put_secret("tls", user.certificates());
    let url = format!("oci://{}/{}/app", front.address, user.namespace);
    user.component(
        "app",
        json!({"sourceRef": {"oci": {"url": url, "certSecretRef": {"name": "tls"}, "interval": "1s"}}}),
    );
    user.await_key("a", "{{ text }}");
    push("2");
    user.await_key("a", "2");
    drop(front);
    user.reconcile_now("app");
    user.delete("ConfigMap", "a");
    user.await_key("a", "2");

    user.sh(&format!(
        "tar -czf one.tgz out; tar -czf two.tgz out/a.yaml; crane append -f one.tgz -f two.tgz -t {}/image:1",
        user.registry()
    ));
    user.exits(1, &format!("render oci://{}/image:1 --plain-http", user.registry())).says("no single archive");
}

#[test]
fn a_private_registry_takes_the_login_of_a_secret_or_of_helm() {
    let user = User::new("oci-login");
    user.clone_from(&GIT);
    post(&GIT, "orgs", &json!({"username": user.namespace, "visibility": "private"}));
    user.package("1.0.0", "");
    let (host, login) = (GIT.http.to_string(), format!("-u team -p {}", tidewright_sandbox::GitServer::PASSWORD));
    user.sh(&format!(
        "helm registry login --plain-http {host} {login}; helm push --plain-http app-1.0.0.tgz oci://{host}/$NS"
    ));
    let url = format!("oci://{host}/{}/app", user.namespace);
    assert_eq!(user.rendered(&format!("{url} --plain-http")), "1.0.0");

    let spec = json!({"sourceRef": {"oci": {"url": url, "insecure": true}}});
    user.put_secret("docker", json!({".dockerconfigjson": user.read(".config/helm/registry/config.json")}));
    for secret in ["login", "docker"] {
        user.component("app", spec.clone().with("/sourceRef/oci/secretRef/name", secret));
        user.await_ready("app");
    }
    user.component("app", spec);
    user.await_state("app", "Error", "spec.sourceRef.oci: ");
}
