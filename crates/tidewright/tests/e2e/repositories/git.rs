//! Against Gitea.

use serde_json::json;
use tidewright_sandbox::GitServer;

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;
use crate::sources::support::{Server, template};

#[test]
fn a_branch_is_followed_through_a_rewrite_and_what_is_delivered_outlasts_its_deletion() {
    let user = User::new("git");
    let url = user.clone_from(&GIT);
    user.write("repo/.github/workflows/ci.yml", "on: push");
    user.write("repo/.gitattributes", "alert.yaml export-ignore");
    user.write("repo/.sourceignore", "notes.yaml");
    user.write("repo/notes.yaml", "no: manifest");
    user.write("repo/alert.yaml", &config_map("alert", "{{ $labels.job }}").to_string());
    user.commit("0", "");
    user.push();
    user.sh("git -C repo checkout -qb live");
    let first = user.commit("1", "");
    user.push();
    user.component("app", from_git(&url, json!({"ref": {"branch": "live"}})));
    assert_eq!(user.await_ready("app")["status"]["lastAppliedRevision"], format!("live@sha1:{first}"));
    user.run("status app").says(&url);
    user.await_key("alert", "{{ $labels.job }}");

    user.commit("2", "--amend");
    user.push();
    user.await_key("a", "2");
    user.sh("git -C repo push -q origin :live");
    user.await_state("app", "Error", &format!("spec.sourceRef.git: {url}: it has no branch live"));
    user.delete("ConfigMap", "a");
    user.await_key("a", "2");
    assert_eq!(GIT.fetches(&user.namespace), 2);
}

#[test]
fn one_fetch_serves_all_with_a_login_and_nobody_without_it_and_the_disk_serves_a_restart() {
    let cache = tempfile::tempdir().unwrap();
    let flag = format!("--cache-dir={}", cache.path().display());
    let user = User { scene: Some(World::private(&[&flag]).scene("shared-fetch")), ..User::offline() };
    let url = user.clone_from(&GIT);
    user.write("repo/each/a.yaml", &config_map("${name}", "1").to_string());
    let commit = user.commit("1", "");
    user.push();
    let spec =
        |name: &str, further| from_git(&url, further).with("/path", "each").with("/postBuild/substitute/name", name);
    let names = ["b", "c", "d", "e", "f"];
    names.iter().for_each(|name| user.component(name, spec(name, json!({}))));
    names.iter().for_each(|name| drop(user.await_key(name, "1")));

    // A commit needs no poll, so only the cache stands between this one and the files.
    user.put_secret("wrong", json!({"username": GitServer::USER, "password": "not-the-password"}));
    user.component("stranger", spec("stranger", json!({"ref": {"commit": commit}, "secretRef": {"name": "wrong"}})));
    user.await_state("stranger", "Error", "answered 401 Unauthorized");
    user.assert_no_leak("stranger", "not-the-password");

    user.world.start_operator(&[&flag]);
    user.component("late", spec("late", json!({"ref": {"commit": commit}})));
    user.await_key("late", "1");
    assert_eq!((GIT.fetches(&user.namespace), user.exists("ConfigMap", "stranger")), (1, false));

    let revision = user.get("Component", "b")["status"]["revision"].clone();
    user.put_secret("login", json!({"username": "team@example.com", "password": GitServer::PASSWORD}));
    assert_eq!(user.reconcile_now("b")["status"]["revision"], revision, "a new login is no new revision");
}

#[test]
fn the_command_line_takes_each_kind_of_ref_under_the_users_own_login() {
    let user = User::new("git-cli");
    let url = user.clone_from(&GIT);
    user.write("repo/templated/.component-config.yaml", "");
    user.write("repo/templated/a.yaml", &template("a", "key: {{ .word }}"));
    user.write("repo/.component-ignore", "templated");
    let first = user.commit("1", "");
    user.sh("git -C repo tag -am note v1.9.0");
    user.commit("2", "");
    user.sh("git -C repo tag v1.10.0");
    user.commit("3", "");
    user.push();

    user.shell(&format!("GIT_TERMINAL_PROMPT=0 tidewright render git+{url}"))
        .with_code(1)
        .says("could not read Username");
    let with_login = format!("git+{}", GIT.url_with_login("$NS"));
    user.run(&format!("apply app {with_login}")).omits(GitServer::PASSWORD);
    user.run("history app -o json").says("main@sha1:").omits(GitServer::PASSWORD);
    user.store_git_login();
    for (flags, expected) in [
        ("", "3"),
        ("--ref v1.9.0", "1"),
        ("--ref '>=1'", "2"),
        ("--version 1.9.x", "1"),
        (&format!("--ref {first}"), "1"),
        ("--path templated --set word=hello", "hello"),
    ] {
        assert_eq!(user.rendered(&format!("git+{url} {flags}")), expected, "{flags}");
    }
    user.run(&format!("render git+{url} --set word=hello")).says("the values are not used");
    user.exits(1, &format!("render git+{url} --ref gone")).says("it has no branch or tag gone");

    user.sh(&format!("cd repo; git update-index --add --cacheinfo 160000,{first},base; git commit -qm submodule"));
    user.push();
    user.exits(1, &format!("render git+{url}")).says("base is a submodule");
}

#[test]
fn ssh_needs_the_key_and_the_known_host() {
    let user = User::new("git-ssh");
    user.clone_from(&GIT);
    user.commit("1", "");
    user.push();
    let (url, keys) = user.use_ssh(&GIT, "open sesame");
    let other_host = format!("[{}]:{} {}", GIT.ssh.ip(), GIT.ssh.port(), user.read("identity.pub"));
    user.component("app", from_git(&url, json!({})));
    user.await_state("app", "Error", "SSH needs the keys identity and known_hosts");
    user.put_secret("login", keys.clone().with("/password", "wrong"));
    user.await_state("app", "Error", "that the key password unlocks");
    user.put_secret("login", keys.clone().with("/known_hosts", other_host));
    user.await_state("app", "Error", "Host key verification failed");
    user.put_secret("login", keys.with("/identity", user.read("identity").trim().replace('\n', "\r\n")));
    user.await_key("a", "1");

    user.sh("ssh-keygen -q -p -P 'open sesame' -N '' -f identity");
    user.sh(
        r#"git config --global core.sshCommand "ssh -F none -i $PWD/identity -o UserKnownHostsFile=$PWD/known_hosts""#,
    );
    assert_eq!(user.rendered(&format!("git+{url}")), "1");
}

#[test]
fn https_needs_the_authority_and_the_client_certificate() {
    let user = User::new("git-tls");
    let plain = user.clone_from(&GIT);
    user.commit("1", "");
    user.push();
    let front = user.behind_tls(&GIT.http.to_string());
    user.component(
        "app",
        from_git(&plain.replace(&format!("http://{}", GIT.http), &format!("https://{}", front.address)), json!({})),
    );
    user.await_state("app", "Error", "is its authority missing");
    user.put_secret(
        "login",
        user.certificates().with("/username", GitServer::USER).with("/password", GitServer::PASSWORD),
    );
    user.await_key("a", "1");
}

#[test]
fn a_redirect_passes_the_guard_and_takes_no_login_along() {
    let (moved, outside) = (Server::start(), Server::start());
    let hosts = format!("--allowed-source-hosts={},localhost:{}", moved.address, GIT.http.port());
    let user = User { scene: Some(World::private(&[&hosts]).scene("git-guard")), ..User::offline() };
    post(&GIT, "user/repos", &json!({"name": user.namespace, "private": false}));
    let url = user.clone_from(&GIT).replace("127.0.0.1", "localhost");
    user.commit("1", "");
    user.push();
    // Gitea refuses a wrong login for a public repository too.
    user.put_secret("login", json!({"bearerToken": "for-the-first-server"}));
    let question = "/info/refs?service=git-upload-pack";
    moved.redirect(&format!("/old{question}"), &format!("http://{}/new{question}", outside.address));
    user.component("app", from_git(&format!("http://{}/old", moved.address), json!({})));
    user.component("direct", from_git(&format!("http://{}/new", outside.address), json!({})));
    for name in ["app", "direct"] {
        user.await_state(name, "Error", &format!("{} is not among the hosts", outside.address));
    }
    moved.redirect(&format!("/old{question}"), &format!("{url}{question}"));
    user.await_key("a", "1");
    assert_eq!((moved.take_last_authorization(), outside.paths()), ("Bearer for-the-first-server".into(), vec![]));

    user.component("direct", from_git(&format!("file://{}", user.place("repo").display()), json!({})));
    user.await_state("direct", "Error", "over https, http and ssh");
}
