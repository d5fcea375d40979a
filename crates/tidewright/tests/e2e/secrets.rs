//! Plants a canary wherever a secret can come from, provokes the errors there, and looks for it wherever people look.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::manifests::*;
use crate::harness::*;
use crate::ocm::gate::Gate;
use crate::ocm::support::{COMPONENT, Chain, DEPLOYER, REPOSITORY, RESOURCE};
use crate::production::replica::Replica;
use crate::sources::support::{IDENTITY, chart, encrypted, template};

/// No label, name or number may be this, so the server quotes it in its refusals.
const CANARY: &str = "yellow canary!";

/// The canary, and its base64 at each of the three offsets that it can have in a longer text.
fn disguises() -> Vec<String> {
    let encoded = (0..3).map(|skip| STANDARD.encode(&CANARY[skip..skip + 9]));
    encoded.chain(["canary".to_owned(), IDENTITY.to_owned()]).collect()
}

#[track_caller]
fn assert_clean(place: &str, text: &str) {
    for disguise in disguises() {
        let line = text.lines().find(|line| line.contains(&disguise));
        assert!(line.is_none(), "{place} shows {disguise:?}: {}", line.unwrap_or_default());
    }
}

/// A home and a temporary folder to search afterwards, and renderers that note their arguments.
struct Trap(TempDir);

impl Trap {
    fn set() -> Self {
        let trap = Self(TempDir::new().unwrap());
        ["bin", "home", "tmp", "work"].iter().for_each(|name| std::fs::create_dir(trap.path(name)).unwrap());
        for program in ["helm", "kustomize", "sops"] {
            let path = std::env::var_os("PATH").unwrap();
            let real = std::env::split_paths(&path).map(|folder| folder.join(program)).find(|it| it.exists()).unwrap();
            let script = format!(
                "#!/bin/sh\necho {program} \"$@\" >>'{}'\nexec '{}' \"$@\"\n",
                trap.path("arguments").display(),
                real.display()
            );
            let stand_in = trap.path("bin").join(program);
            std::fs::write(&stand_in, script).unwrap();
            std::fs::set_permissions(&stand_in, PermissionsExt::from_mode(0o755)).unwrap();
        }
        trap
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn surround(&self, command: &mut Command) {
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).env("HOME", self.path("home")).env("TMPDIR", self.path("tmp"));
    }

    #[track_caller]
    fn assert_empty(&self) {
        let arguments = std::fs::read_to_string(self.path("arguments")).unwrap();
        for program in ["helm", "kustomize", "sops"] {
            assert!(arguments.lines().any(|line| line.starts_with(program)), "{program} never ran");
        }
        assert_clean("a command line", &arguments);
        ["home", "tmp"].iter().for_each(|name| search(&self.path(name)));
    }
}

fn search(path: &Path) {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.for_each(|entry| search(&entry.unwrap().path())),
        Err(_) => assert_clean(&path.display().to_string(), &String::from_utf8_lossy(&std::fs::read(path).unwrap())),
    }
}

fn secret() -> Value {
    object("v1", "Secret", "login").with("/stringData/password", CANARY)
}

/// Files that hold the canary and are wrong, each with a word of its error.
fn faulty_manifests() -> Vec<(String, &'static str)> {
    let head = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\n";
    vec![
        (format!("{head}stringData: {{password: \"{CANARY}}}"), "app.yaml"),
        (format!("{head}stringData: {{password: !!int {CANARY}}}"), "app.yaml"),
        (format!("{head}stringData: {{password: *canary}}"), "app.yaml"),
        (format!("{head}stringData: {CANARY}"), "stringData"),
        (format!("{head}stringData: {{password: [{CANARY}]}}"), "password"),
        (format!("{head}data: {{password: {CANARY}}}"), "base64"),
        (secret().with("/type", "kubernetes.io/tls").to_string(), "tls.crt"),
        (secret().with("/immutable", CANARY).to_string(), "cannot be created"),
        (secret().with("/stringData/bad key", CANARY).to_string(), "bad key"),
        (
            secret()
                .with("/type", "kubernetes.io/dockerconfigjson")
                .with("/stringData/.dockerconfigjson", CANARY)
                .to_string(),
            "cannot be created",
        ),
    ]
}

/// Sources that fail on the value `word`, or on an encrypted one.
fn faulty_sources() -> Vec<(Value, &'static str)> {
    let labelled = |value: &str| config_map("a", "1").with("/metadata/labels/word", value).to_string();
    let schema = json!({"properties": {"word": {"enum": ["other"], "pattern": "^[0-9]+$"}}});
    let hidden = encrypted(&tidewright_yaml::to_string(&secret().with("/type", "kubernetes.io/tls")));
    let overlay = "{resources: [a.yaml], patches: [{target: {kind: ConfigMap}, patch: '[{op: test, path: /data/key, value: \"{{ .word }}\"}]'}]}";
    vec![
        (json!({"app.yaml": "{{ fail .word }}"}), "***"),
        (json!({"app.yaml": "{{ fail (b64enc .word) }}"}), "***"),
        (json!({"app.yaml": "{{ mustFromJson .word }}"}), "mustFromJson"),
        (json!({"app.yaml": template("a", "key: {{ .word }}: [")}), "app.yaml"),
        (json!({"app.yaml": labelled("{{ .word }}")}), "cannot be created"),
        (json!({"app.yaml": config_map("a", "1").set("apply-order", "{{ .word }}").to_string()}), "apply-order"),
        (json!({"kustomization.yaml": overlay, "a.yaml": config_map("a", "1").to_string()}), "kustom"),
        (chart(&["{{ fail .Values.word }}"]), "***"),
        (chart(&[template("a", "key: {{ .Values.word }}: [")]), "templates/0.yaml"),
        (chart(&[labelled("{{ .Values.word }}")]), "cannot be created"),
        (chart(&[config_map("a", "1")]).with("/values.schema.json", schema.to_string()), "word"),
        (json!({"app.yaml": hidden}), "tls.crt"),
        (json!({"app.yaml": hidden.replace("name: login", "name: tampered")}), "app.yaml"),
    ]
}

fn all_faults() -> Vec<(Value, &'static str)> {
    let manifests = faulty_manifests().into_iter().map(|(text, word)| (json!({"app.yaml": text}), word));
    manifests.chain(faulty_sources()).collect()
}

fn provoke_components(scene: &Scene) {
    scene.put_secret(
        "values",
        json!({"values": json!({"word": CANARY}).to_string(), "broken": format!("a: \"{CANARY}")}),
    );
    scene.put_secret("variables", json!({"WORD": CANARY}));
    scene.put_secret("keys", json!({"team.agekey": IDENTITY}));
    scene.put_secret("bad-keys", json!({"team.agekey": CANARY}));
    let keys = |name: &str| json!({"secretRef": {"name": name}});
    let mut count = 0;
    let mut provoke = |files: Value, spec: Value, word: &str| {
        count += 1;
        let name = format!("case-{count}");
        scene.publish_files(&name, files);
        scene.component(&name, spec);
        scene.await_state(&name, "Error", word);
    };
    for (files, word) in all_faults() {
        provoke(files, json!({"valuesFrom": [{"name": "values"}], "decryption": keys("keys")}), word);
    }
    let plain = |manifest: Value| json!({"app.yaml": manifest.to_string()});
    provoke(plain(secret()), json!({"valuesFrom": [{"name": "values", "key": "broken"}]}), "not YAML");
    let hidden = json!({"app.yaml": encrypted(&tidewright_yaml::to_string(&secret()))});
    provoke(hidden, json!({"decryption": keys("bad-keys")}), "");
    let substituted = json!({"postBuild": {"substituteFrom": [{"name": "variables"}]}});
    provoke(plain(deployment("a", 0).with("/spec/replicas", "${WORD}")), substituted, "cannot be created");

    let kubeconfig = |server: &str| {
        let context = json!([{"name": "a", "context": {"cluster": "a", "user": "a"}}]);
        let users = json!([{"name": "a", "user": {"token": CANARY}}]);
        let clusters = json!([{"name": "a", "cluster": {"server": server}}]);
        json!({"current-context": "a", "contexts": context, "users": users, "clusters": clusters}).to_string()
    };
    let closed = Gate::before(scene.world.sandbox.registry_address().unwrap());
    closed.rules().is_closed = true;
    let configs = [kubeconfig(&format!("http://{}", closed.address)), kubeconfig(CANARY), format!("users: {CANARY}")];
    for (number, config) in configs.into_iter().enumerate() {
        scene.put_secret(&format!("config-{number}"), json!({"value": config}));
        provoke(plain(secret()), json!({"kubeConfig": keys(&format!("config-{number}"))}), "");
    }
}

fn provoke_chain(chain: &Chain) {
    chain.deploy(json!({}), &[config_map("a", "1")]);
    for (minor, (text, word)) in faulty_manifests().into_iter().enumerate() {
        let version = format!("1.{}.0", minor + 1);
        let component = tidewright_ocm::NewComponent::new(crate::ocm::support::NAME, &version, "acme");
        chain.push(&component.with_blob("manifests", "application/yaml", text));
        chain.await_verdict(RESOURCE, "Succeeded", &version);
        let word = if word == "app.yaml" { &version } else { word };
        assert_clean(
            "a deployer",
            &chain.await_that(DEPLOYER, "app", |it| message(it).contains(word))["status"].to_string(),
        );
    }
    let gate = Gate::before(&chain.registry);
    gate.rules().login = Some("Y2k6cmlnaHQ=");
    let place = json!({"type": "OCIRegistry", "baseUrl": format!("http://{}/{}", gate.address, chain.namespace)});
    let logins = [
        (".dockerconfigjson", json!({"auths": {&gate.address: {"username": "ci", "password": CANARY}}}).to_string()),
        (".dockerconfigjson", json!({"auths": {&gate.address: {"auth": CANARY}}}).to_string()),
        (".dockerconfigjson", json!({"auths": CANARY}).to_string()),
        (".ocmconfig", format!("{{type: credentials.config.ocm.software, consumers: {CANARY}}}")),
        (".ocmconfig", format!("password: \"{CANARY}")),
    ];
    for (number, (key, content)) in logins.into_iter().enumerate() {
        let name = format!("login-{number}");
        chain.put_secret(&name, json!({key: content}));
        chain.repository(json!({"repositorySpec": place, "ocmConfig": [{"kind": "Secret", "name": name}]}));
        let repository = chain.await_that(REPOSITORY, "app", |it| {
            it["status"]["conditions"][0]["observedGeneration"] == it["metadata"]["generation"]
        });
        let component = chain.await_that(COMPONENT, "app", |it| reason(it) != "Succeeded");
        assert_clean("a chain", &json!([repository["status"], component["status"]]).to_string());
    }
    chain.follow(json!({"interval": "1h"}));
}

#[test]
fn the_operator_shows_no_secret_whatever_goes_wrong() {
    let (world, trap): (Arc<World>, _) = (World::without_operator(), Trap::set());
    let replica = Replica::start_prepared(
        &world,
        &["--confine-programs=false", "--log-level=trace", "--dependent-events"],
        |command| trap.surround(command),
    );
    let (replica, scene) = (replica.running(), world.scene("secrets"));
    provoke_components(&scene);
    let chain = Chain::new(world.scene("secrets"));
    provoke_chain(&chain);

    for component in scene.list("Component") {
        assert_clean("a status", &component["status"].to_string());
    }
    for scene in [&scene, &chain] {
        let events = scene.list("Event");
        assert!(events.iter().any(|event| event["type"] == "Warning"));
        events.iter().for_each(|event| assert_clean("an event", &event.to_string()));
    }
    assert_clean("a metric", &replica.metrics());
    replica.stop();
    assert_clean("the log", &replica.log());
    trap.assert_empty();
}

#[test]
fn the_command_line_shows_no_secret_whatever_goes_wrong() {
    let (scene, trap) = (Scene::shared("secrets"), Trap::set());
    let run = |args: &[&str], code: i32| {
        let mut command = Command::new(BINARY);
        trap.surround(command.args(args).args(["-n", &scene.namespace]).current_dir(trap.path("work")));
        let output = command.env("KUBECONFIG", scene.world.sandbox.kubeconfig()).output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(code < 0 || output.status.code() == Some(code), "{args:?}: {text}");
        assert_clean(args[0], &text);
        text
    };
    let write = |name: &str, text: &str| {
        let path = trap.path("work").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    };
    write("key", IDENTITY);
    write("values.yaml", &format!("word: {CANARY}\n"));
    write("hidden.yaml", &encrypted(&format!("word: {CANARY}\n")));
    // A file of values is the caller's own, and counts as secret only where it ends up in a Secret.
    let mut faults = all_faults();
    faults.retain(|(files, _)| !files.to_string().contains(".word") && files["values.schema.json"].is_null());
    let refused = secret().with("/immutable", "{{ .Values.word }}").with("/stringData/password", "{{ .Values.word }}");
    faults.push((chart(&[refused]), "cannot be created"));
    faults
        .push((json!({"kustomization.yaml": "resources: [a.yaml, a.yaml]", "a.yaml": secret().to_string()}), "kustom"));
    for (number, (files, word)) in faults.into_iter().enumerate() {
        let name = format!("case-{number}");
        files
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(path, text)| write(&format!("{name}/{path}"), text.as_str().unwrap()));
        let source = [&name, &name, "--decryption-key=key", "-f", "values.yaml"];
        assert!(run(&[&["apply"], &source[..]].concat(), 1).contains(word), "{files}");
        run(&[&["diff", "-o", "json"], &source[..]].concat(), -1);
        run(&["status", &name], -1);
        run(&["delete", &name, "--ignore-not-found"], 0);
    }
    write("good.yaml", &secret().to_string());
    assert!(run(&["apply", "good", "good.yaml", "-f", "hidden.yaml"], 1).contains("hidden.yaml is encrypted"));
    run(&["diff", "good", "good.yaml"], 1);
    run(&["apply", "good", "good.yaml", "-o", "yaml"], 0);
    write("good.yaml", &secret().with("/stringData/password", "new").to_string());
    assert!(run(&["diff", "good", "good.yaml"], 1).contains("password"));
    run(&["list", "-o", "json"], 0);
    trap.assert_empty();
}

#[test]
fn a_name_cannot_change_the_path_of_a_request() {
    let scene = Scene::shared("paths");
    let role = |name: &str| object("rbac.authorization.k8s.io/v1", "Role", name);
    scene.deliver("app", json!({}), &[role("a?dryRun=All#b c")]);
    assert_eq!(scene.list("Role")[0]["metadata"]["name"], "a?dryRun=All#b c");
    for name in ["..", "../secrets/a", "%2e%2e"] {
        scene.publish("app", &[role(name)]);
        scene.await_state("app", "Error", &format!("{name}: metadata.name may not be"));
    }
    scene.start("reader", json!({"valuesFrom": [{"name": ".."}]}), &[config_map("a", "1")]);
    scene.await_state("reader", "Error", "cannot be named . or ..");
    assert!(scene.requests().iter().all(|request| !request.uri.contains("/..")));
}

#[test]
fn a_diff_hides_a_deployed_secret_value_even_when_the_deployed_source_is_gone() {
    let user = User::new("source-gone");
    user.put_secret("variables", json!({"WORD": "HERRING-in-a-map"}));
    user.deliver(
        "app",
        json!({"postBuild": {"substituteFrom": [{"name": "variables"}]}}),
        &[config_map("a", "${WORD}")],
    );
    user.delete("Blueprint", "app");
    user.set_finalizers("Blueprint", "app", &[]);
    user.await_gone("Blueprint", "app");
    user.publish("other", &[config_map("a", "plain")]);
    let spec = json!({"sourceRef": {"blueprint": {"name": "other"}}, "postBuild": {"substituteFrom": []}});
    user.want(&[object("core.cs.sap.com/v1alpha1", "Component", "app").with("/spec", spec)]);
    user.exits(1, "diff -f app.yaml").says("plain").omits("HERRING");
}
