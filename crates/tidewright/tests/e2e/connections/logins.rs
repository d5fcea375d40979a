//! What a kubeconfig's user may be.

use serde_json::{Value, json};

use super::{commands, is_let_in, kubeconfig};
use crate::harness::manifests::*;
use crate::harness::*;
use crate::production::replica::{Replica, unserved_scene};

const EXEC: &str = "client.authentication.k8s.io/v1";

/// Writes `kube/dana.crt` in version 1 of X.509, for which newer OpenSSL has to be asked.
fn issue_certificate(user: &User) {
    let authority = user.world.sandbox.dir().join("state/clients").display().to_string();
    let signer = format!("-in dana.csr -CA {authority}.crt -CAkey {authority}.key -set_serial 1 -out dana.crt");
    let script = format!(
        "mkdir -p kube && cd kube && set -e
        openssl req -newkey rsa:2048 -nodes -subj /O=system:masters/CN=dana -keyout dana.key -out dana.csr
        openssl genrsa -out other.key 2048
        openssl req -x509v1 -config /dev/null {signer} || openssl x509 -req {signer}
        openssl x509 -in dana.crt -text"
    );
    user.shell(&script).with_code(0).says("Version: 1 ");
}

/// A plugin that notes each run in `runs`, and prints `answer`.
fn plugin(user: &User) -> Value {
    let home = user.home.path().display();
    user.write(
        "draft",
        &format!("#!/bin/sh\necho \"$1 $WORD $KUBERNETES_EXEC_INFO\" >> {home}/runs\ncat {home}/answer"),
    );
    user.shell("mkdir -p kube && install draft kube/plugin").with_code(0);
    json!({
        "apiVersion": EXEC, "command": "./plugin", "args": ["first"], "env": [{"name": "WORD", "value": "second"}],
        "interactiveMode": "IfAvailable", "provideClusterInfo": true,
    })
}

fn answer_with(user: &User, status: Value) {
    user.write("answer", &json!({"apiVersion": EXEC, "kind": "ExecCredential", "status": status}).to_string());
}

#[test]
fn a_kubeconfig_lets_in_whom_it_lets_in_with_kubectl() {
    let user = User::new("logins");
    issue_certificate(&user);
    let original = kubeconfig(&user);
    let (cluster, token) =
        (&original["clusters"][0]["cluster"], original["users"][0]["user"]["token"].as_str().unwrap());
    user.write("kube/token", &format!("{token}\r\n"));
    let as_user = |fields: Value| original.clone().with("/users/0/user", fields);
    let in_cluster = |field: &str, value: &str| original.clone().with(&format!("/clusters/0/cluster/{field}"), value);
    let authority = cluster["certificate-authority-data"].as_str().unwrap();
    let absent =
        json!({"apiVersion": EXEC, "command": "./absent", "interactiveMode": "Never", "installHint": "Ask\nDana."});
    for (config, complaint) in [
        (as_user(json!({"client-certificate": "dana.crt", "client-key": "dana.key", "token": ""})), ""),
        (as_user(json!({"client-certificate": "dana.crt", "client-key": "other.key"})), "does not belong to"),
        (as_user(json!({"client-certificate": "dana.crt"})), "no `client-key`"),
        (as_user(json!({"tokenFile": "token"})), ""),
        (as_user(json!({"tokenFile": "absent"})), "cannot read tokenFile"),
        (as_user(json!({"token": token, "exec": absent})), ""),
        (as_user(json!({"exec": absent})), "Ask Dana."),
        (as_user(json!({"token": "hunter2\nhunter2"})), "line break"),
        (as_user(json!({"token": ["hunter2"]})), "wrong type: `token`"),
        (in_cluster("certificate-authority-data", &format!("{}\n{}\n", &authority[..64], &authority[64..])), ""),
        (in_cluster("server", &format!("{}/", cluster["server"].as_str().unwrap())), ""),
        (in_cluster("server", cluster["server"].as_str().unwrap().trim_start_matches("https://")), "has no scheme"),
        (in_cluster("tls-server-name", "other.test"), "other.test"),
        (in_cluster("certificate-authority-data", ""), "certificate"),
        (in_cluster("certificate-authority-data", "").with("/clusters/0/cluster/insecure-skip-tls-verify", true), ""),
    ] {
        user.write("kube/config", &config.to_string());
        let [theirs, ours] = commands("").map(|line| user.shell(&line));
        assert_eq!(
            [&theirs, &ours].map(is_let_in),
            [complaint.is_empty(); 2],
            "{complaint}: {}{}",
            theirs.err,
            ours.err
        );
        ours.says(complaint).omits("hunter2");
    }
    let yaml = tidewright_yaml::to_string(&original).replace('\n', "\r\n");
    let utf16: Vec<_> = format!("\u{feff}{yaml}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [format!("\u{feff}{yaml}").into_bytes(), utf16] {
        user.write_bytes("kube/config", &saved);
        assert_eq!(commands("").map(|line| is_let_in(&user.shell(&line))), [true; 2]);
    }
}

#[test]
fn a_plugin_runs_once_and_is_told_what_kubectl_tells_it() {
    let user = User::new("plugin");
    issue_certificate(&user);
    let (config, read) = (kubeconfig(&user), |name: &str| std::fs::read_to_string(user.place(name)).unwrap());
    let by_token = json!({"token": config["users"][0]["user"]["token"], "expirationTimestamp": "2999-01-01T00:00:00Z"});
    let by_certificate =
        json!({"clientCertificateData": read("kube/dana.crt"), "clientKeyData": read("kube/dana.key")});
    user.write("kube/config", &config.with("/users/0/user", json!({"token": "", "exec": plugin(&user)})).to_string());
    for status in [by_token, by_certificate] {
        answer_with(&user, status);
        let [theirs, ours] = commands("").map(|line| {
            user.write("runs", "");
            assert!(is_let_in(&user.shell(&line)), "{line}");
            let mut told: Value = serde_json::from_str(read("runs").strip_prefix("first second ").unwrap()).unwrap();
            told["spec"]["cluster"].as_object_mut().unwrap().retain(|_, value| !value.is_null());
            told
        });
        assert_eq!(ours, theirs);
    }
    user.write("answer", "hunter2");
    user.shell(&commands("")[1]).with_code(1).says("printed no ExecCredential").omits("hunter2");
}

#[test]
fn the_operator_asks_its_plugin_again_when_a_token_is_refused() {
    let user = User { scene: Some(unserved_scene("renewed")), ..User::offline() };
    let log_in_as = |account: &str| {
        user.kubectl(&["create", "serviceaccount", account]);
        let subject = user.expand(&format!("--serviceaccount=$NS:{account}"));
        let binding = format!("{}-{account}", user.namespace);
        user.kubectl(&["create", "clusterrolebinding", &binding, "--clusterrole=cluster-admin", &subject]);
        answer_with(&user, json!({"token": user.kubectl(&["create", "token", account]).trim()}));
    };
    log_in_as("first");
    user.write("kube/config", &kubeconfig(&user).with("/users/0/user", json!({"exec": plugin(&user)})).to_string());
    let path = user.place("kube/config");
    let _operator = Replica::confined_to(&user, &["--kubeconfig", path.to_str().unwrap()]).running();
    user.deliver("app", json!({}), &[config_map("a", "0")]);
    let runs = || std::fs::read_to_string(user.place("runs")).unwrap().lines().count();
    let (before, mut round) = (runs(), 0);
    log_in_as("second");
    user.delete("ServiceAccount", "first");
    // The server remembers a good token for ten seconds.
    eventually("another run of the plugin", || {
        round += 1;
        user.upgrade("app", &[config_map("a", &round.to_string())]);
        (runs() > before).then_some(()).ok_or(String::new())
    });
    user.upgrade("app", &[config_map("a", "last")]);
}
