use std::process::Command;

use serde_json::{Value, json};
use tidewright_render::Request;

use crate::support::*;

/// The identities are the bytes 1 and 2, 32 times over.
const RECIPIENT: &str = "age15nsf9y4k28p83wth93tf7hafhvfajp45d2mge80ems45gz0c5gys3me64l";
pub const IDENTITY: &str = "AGE-SECRET-KEY-1QYQSZQGPQYQSZQGPQYQSZQGPQYQSZQGPQYQSZQGPQYQSZQGPQYQSZ9K4CN";
const OTHER_IDENTITY: &str = "AGE-SECRET-KEY-1QGPQYQSZQGPQYQSZQGPQYQSZQGPQYQSZQGPQYQSZQGPQYQSZQGPQ0N3JDM";

fn encrypt_with(command: &mut Command, name: &str, text: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join(name), text).unwrap();
    String::from_utf8(output_of(command.current_dir(&directory).arg(name))).unwrap()
}

fn encrypt(name: &str, text: &str) -> String {
    encrypt_with(Command::new("sops").args(["encrypt", "--age", RECIPIENT]), name, text)
}

fn encrypt_data(text: &str) -> String {
    encrypt_with(Command::new("sops").args(["encrypt", "--age", RECIPIENT, "--encrypted-regex=^data$"]), "a.yaml", text)
}

fn with_key(name: &str, key: impl Into<Vec<u8>>, request: Request) -> Request {
    Request { decryption_keys: [(name.to_owned(), key.into()), ("README".to_owned(), Vec::new())].into(), ..request }
}

fn with_age(pairs: &[(&str, &str)]) -> Request {
    with_key("a.agekey", format!("# note\n{OTHER_IDENTITY}\n{IDENTITY}\n"), request(pairs))
}

#[tokio::test]
async fn documents_are_decrypted_and_then_templated() {
    let text = format!("{}---\n{}", with_data("{z: '{{ name }}', a: 'no', empty: ''}"), config_map("second"));
    let readme = "A file has `mac: ENC[` or\n[sops]\nin it.";
    let rendered = render(with_age(&[("a.yaml", &encrypt_data(&text)), ("README.md", readme)])).await;
    assert_eq!(names(&rendered.manifests), ["probe", "second"]);
    assert_eq!(rendered.manifests[0].body["data"], json!({"z": "shop", "a": "no", "empty": ""}));
    assert!(rendered.warnings.is_empty());
}

#[tokio::test]
async fn every_format_is_decrypted() {
    for (name, text) in [
        ("a.json", "{\n\t\"z\": \"1\",\n\t\"a\": 2\n}\n"),
        ("a.env", "Z__Y=1\nA=2\n"),
        ("a.ini", "[s]\nz__y = 1\n"),
        ("a.pem", "raw\nbytes"),
    ] {
        let template = with_data(&format!("{{{{ readFile \"{name}\" | toString | toJson }}}}"));
        assert_eq!(data(with_age(&[(name, &encrypt(name, text)), ("probe.yaml", &template)])).await, text);
    }
}

#[tokio::test]
async fn a_charts_values_and_an_overlays_base_are_decrypted() {
    let values = encrypt("values.yaml", "k: plain");
    let source = with_age(&[
        ("Chart.yaml", CHART_YAML),
        ("values.yaml", &values),
        ("templates/a.yaml", &with_data("{{ .Values.k }}")),
    ]);
    assert_eq!(data(source).await, "plain");
    let source = with_age(&[
        ("app/kustomization.yaml", "resources: [../a.yaml]"),
        ("a.yaml", &encrypt_data(&with_data("{k: plain}"))),
    ]);
    assert_eq!(data(Request { path: "app".into(), ..source }).await["k"], "plain");
}

#[tokio::test]
async fn a_changed_file_a_wrong_key_and_no_key_are_each_reported() {
    let encrypted = encrypt_data(&with_data("{k: CANARY}"));
    assert_says(
        &refusal(with_age(&[("a.yaml", &encrypted.replace("probe", "other"))])).await,
        "a.yaml: cannot decrypt: it was changed",
    );
    let source = request(&[("a.yaml", &encrypted)]);
    assert_says(
        &refusal(with_key("a.agekey", OTHER_IDENTITY, source.clone())).await,
        "none of the given age or PGP keys fits",
    );
    assert_says(
        &refusal(with_key("a.agekey", RECIPIENT, source.clone())).await,
        "decryption key a.agekey: expected an age identity",
    );
    assert_eq!(render(source).await.warnings, ["a.yaml:1 is encrypted with SOPS and was not decrypted"]);
}

#[tokio::test]
async fn a_file_for_another_key_fails_only_a_build_that_uses_it() {
    let (plain, encrypted) = (config_map("a"), encrypt_data(&with_data("{k: plain}")));
    let source = |kustomization| {
        let pairs = [("kustomization.yaml", kustomization), ("a.yaml", &*plain), ("b.yaml", &encrypted)];
        with_key("a.agekey", OTHER_IDENTITY, request(&pairs))
    };
    assert_says(&refusal(source("resources: [b.yaml]")).await, "b.yaml: cannot decrypt");
    assert!(render(source("resources: [a.yaml]")).await.warnings[0].starts_with("b.yaml: cannot decrypt"));
}

#[tokio::test]
async fn decrypted_values_are_masked_in_errors() {
    let template = "{{ fail (readFile \"a.yaml\" | toString) }}";
    let error = refusal(with_age(&[("a.yaml", &encrypt_data(&with_data("{k: CANARY}"))), ("b.yaml", template)])).await;
    assert_says(&error, "name: probe data: k: ***");
}

#[tokio::test]
async fn a_key_service_that_the_file_names_is_not_called() {
    let tripwire = Tripwire::new();
    let vault = json!({"vault_address": tripwire.url(), "engine_path": "e", "key_name": "k", "created_at": "2024-01-02T03:04:05Z", "enc": "x"});
    let flat = |prefix: &str| -> String {
        let fields = vault.as_object().unwrap().iter();
        fields
            .map(|(key, value)| format!("{prefix}hc_vault__list_0__map_{key}={}\n", value.as_str().unwrap()))
            .collect()
    };
    let mut grouped: Value = serde_json::from_str(&encrypt("a.json", "{\"a\": 1}")).unwrap();
    grouped["sops"]["key_groups"] = json!([{"age": grouped["sops"]["age"].take(), "hc_vault": [vault]}]);
    for (name, text) in [
        ("a.yaml", encrypt("a.yaml", "a: 1").replace("sops:\n", &format!("sops:\n    \"hc_\\x76ault\": [{vault}]\n"))),
        ("a.json", grouped.to_string()),
        ("a.env", encrypt("a.env", "A=1") + &flat("sops_")),
        ("a.ini", encrypt("a.ini", "[s]\na=1") + &flat("")),
    ] {
        let source = with_key("a.agekey", OTHER_IDENTITY, request(&[(name, &text)]));
        let outcome = tidewright_render::Renderer::default().render(source).await;
        let said = outcome.map_or_else(|error| error.message, |rendered| rendered.warnings.concat());
        assert!(said.contains("none of the given age or PGP keys fits"), "{said}");
        let source = with_age(&[(name, &text), (".component-ignore", "*")]);
        assert_eq!(render(source).await.warnings, [""; 0]);
    }
    tripwire.assert_untouched();
}

/// A GnuPG home whose agent is stopped at the end.
struct GnuPg(tempfile::TempDir);

impl GnuPg {
    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("GNUPGHOME", self.0.path());
        command
    }
}

impl Drop for GnuPg {
    fn drop(&mut self) {
        let _ = self.command("gpgconf").args(["--kill", "gpg-agent"]).status();
    }
}

#[tokio::test]
async fn pgp_keys_decrypt() {
    for algorithm in ["default", "future-default"] {
        let home = GnuPg(tempfile::tempdir().unwrap());
        let gpg =
            |arguments: &[&str]| output_of(home.command("gpg").args(["--batch", "--passphrase", ""]).args(arguments));
        gpg(&["--quick-generate-key", "test key", algorithm, "default", "never"]);
        let listing = String::from_utf8(gpg(&["--list-keys", "--with-colons"])).unwrap();
        let fingerprint = listing.lines().find_map(|line| line.strip_prefix("fpr:")).unwrap().trim_matches(':');
        let encrypted = encrypt_with(
            home.command("sops").args(["encrypt", "--pgp", fingerprint]),
            "a.yaml",
            &with_data("{k: plain}"),
        );
        let source = with_key("a.asc", gpg(&["--armor", "--export-secret-keys"]), request(&[("a.yaml", &encrypted)]));
        assert_eq!(data(source).await["k"], "plain", "{algorithm}");
    }
}
